package main

import (
	"os"
	"runtime/debug"
	"time"
)

// Reading makes next to no garbage, so collecting then only costs time. Writing a large
// report makes nothing else, and at Go's default of 100 would double the peak of memory.
const (
	readingGCPercent = 200
	writingGCPercent = 25
	// The viewer, too, makes nothing but garbage, and is mostly idle.
	viewingGCPercent = 10
	// A report that is out within briefWriting is not worth a collection.
	briefWriting = 15 * time.Millisecond
)

// collectAt sets how far the heap may grow between collections, unless the user has.
func collectAt(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
