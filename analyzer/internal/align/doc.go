// Package align works out how several captures belong together, and what
// became of each packet between two of them.
//
// A [Recorder] reduces a file to a [Sketch] of bounded size. [Relate] compares
// the sketches, and finds copies, rotated parts, the two directions of a tap, and
// vantage points that saw the same traffic, with the difference between their
// clocks. [Layout.Compare] then follows each direction from the capture nearest
// its sender to the one nearest its receiver.
//
// Nothing here depends on the names of files or on their clocks agreeing.
package align
