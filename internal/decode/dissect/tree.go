package dissect

import (
	"time"
)

// Summary is a frame in one line. Its text is safe to print.
type Summary struct {
	Frame               uint64
	Time                time.Time
	Source, Destination string // empty if the frame has no addresses
	Protocol            string // "RoCE v2", "iWARP", "ARP"
	Info                string // "RC SEND Only, QP 0x14, PSN 0x5e21a7, 64 bytes"
}

// Tree is all that is known of a frame. It keeps nothing of the frame's bytes.
type Tree struct {
	Summary
	// Length is the frame's size, and Captured how much of it the file holds.
	Length, Captured int
	// Layers are in the frame's order. Whatever wraps a tunnel is under one named "Outer".
	Layers []Field
}

// Field is a layer, a group of fields, or one value.
type Field struct {
	// Name is unique among its siblings, except in a list. Its JSON key is
	// derived from it, so renaming a field changes the JSON.
	Name string
	// Value is the field's own, or else a few words that sum up its Fields.
	Value Value
	// Frame.Data[Start:End] holds the field. Both are 0 if it has no known place.
	Start, End int
	Fields     []Field

	isList bool
}

func field(name string, at, size int, v Value) Field {
	return Field{Name: name, Value: v, Start: at, End: at + size}
}

// note is a field that is worked out, and so has no bytes of its own.
func note(name string, v Value) Field { return Field{Name: name, Value: v} }

// group takes fields whose offsets count from its own start.
func group(name string, at, size int, fields ...Field) Field {
	shift(fields, at)
	return Field{Name: name, Start: at, End: at + size, Fields: fields}
}

func list(name string, items []Field) Field { return Field{Name: name, Fields: items, isList: true} }

func (f Field) titled(title string) Field {
	f.Value = text(title)
	return f
}

func shift(fields []Field, by int) {
	for i := range fields {
		f := &fields[i]
		if f.End > f.Start {
			f.Start, f.End = f.Start+by, f.End+by
		}
		shift(f.Fields, by)
	}
}

// captured drops the fields that do not wholly lie before the end, with any
// that were worked out, and shortens the groups that hold the rest.
func captured(fields []Field, end int) []Field {
	var kept []Field
	for _, f := range fields {
		if f.Start < f.End && f.End <= end {
			kept = append(kept, f)
		} else if f.Fields = captured(f.Fields, end); len(f.Fields) > 0 {
			f.End, f.Value = min(f.End, end), Value{}
			kept = append(kept, f)
		}
	}
	return kept
}

// unplace forgets where fields lie.
func unplace(fields []Field) {
	for i := range fields {
		fields[i].Start, fields[i].End = 0, 0
		unplace(fields[i].Fields)
	}
}
