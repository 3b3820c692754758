package merge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxQuoted is how much of a bad value an error repeats.
const maxQuoted = 40

// check holds a report to what all code assumes of one: its references lead somewhere,
// its lists are not nil and its text has no control characters.
func (s *Saved) check() (err error) {
	fault := func(format string, args ...any) {
		if err == nil {
			err = fmt.Errorf("the report is damaged: "+format, args...)
		}
	}
	walk(reflect.ValueOf(s).Elem(), "", func(field string, v reflect.Value) {
		switch {
		case v.Kind() == reflect.String:
			v.SetString(words.Safe(v.String()))
		case v.Kind() == reflect.Slice && v.IsNil():
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		case isCaptureIndex(field, v) && (v.Int() < 0 || v.Int() >= int64(len(s.Captures))):
			fault("it refers to capture %d, and has %s", v.Int(), words.Count(len(s.Captures), "capture"))
		}
	})
	for i := range s.Connections {
		switch c := &s.Connections[i]; {
		case i > 0 && c.ID <= s.Connections[i-1].ID:
			fault("connection %d is out of order", c.ID)
		case c.Verdict.Rank() == 0 && c.Verdict != analyzer.VerdictHealthy:
			fault("connection %d has the verdict %q", c.ID, words.Clip(string(c.Verdict), maxQuoted))
		}
	}
	for i := range s.Findings {
		f := &s.Findings[i]
		if f.Severity.Rank() == 0 {
			fault("a finding has the severity %q", words.Clip(string(f.Severity), maxQuoted))
		}
		for _, id := range f.Connections {
			if s.indexOf(id) < 0 {
				fault("a finding is about connection %d, which it does not list", id)
			}
		}
	}
	for _, h := range s.Hosts {
		if h.Address == "" || h.Name == "" {
			fault("a host lacks its address or its name")
		}
	}
	for _, subnet := range s.Subnets {
		for _, link := range subnet.Links {
			for _, end := range []*analyzer.LinkEnd{&link.From, link.To} {
				if end != nil && (end.Node < 0 || end.Node >= len(subnet.Nodes)) {
					fault("a link ends at node %d, which it does not list", end.Node)
				}
			}
		}
	}
	return err
}

// indexOf returns where the connection with that ID is, or -1.
func (s *Saved) indexOf(id int) int {
	i, found := sort.Find(len(s.Connections), func(i int) int { return cmp.Compare(id, s.Connections[i].ID) })
	if !found {
		return -1
	}
	return i
}

// move puts a report in its place in a merged one: after so many captures, and on a clock that its own is ahead of.
func (s *Saved) move(firstCapture int, ahead time.Duration) {
	captures := s.Captures // whose own times stay on their own clocks
	s.Captures = nil
	walk(reflect.ValueOf(s).Elem(), "", func(field string, v reflect.Value) {
		if isCaptureIndex(field, v) {
			v.SetInt(v.Int() + int64(firstCapture))
		} else if v.Type() == timeType {
			if t := v.Addr().Interface().(*time.Time); !t.IsZero() {
				*t = t.Add(-ahead)
			}
		}
	})
	for i := range captures {
		captures[i].ClockOffset += ahead
	}
	s.Captures = captures
}

func isCaptureIndex(field string, v reflect.Value) bool {
	return v.Kind() == reflect.Int && slices.Contains([]string{"Capture", "Captures", "FromCapture", "ToCapture"}, field)
}

var timeType = reflect.TypeFor[time.Time]()

// walk visits every list and plain value under v with the name of its field, so
// that a field that reports gain is checked and moved without a line here.
func walk(v reflect.Value, field string, visit func(field string, v reflect.Value)) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		if !v.IsNil() {
			walk(v.Elem(), field, visit)
		}
	case kind == reflect.Struct && v.Type() != timeType:
		for _, f := range exportedFields(v.Type()) {
			walk(v.Field(f.Index[0]), f.Name, visit)
		}
	case kind == reflect.Slice, kind == reflect.Array:
		visit(field, v)
		for i := range v.Len() {
			walk(v.Index(i), field, visit)
		}
	default:
		visit(field, v)
	}
}

var fieldsByType sync.Map

func exportedFields(t reflect.Type) []reflect.StructField {
	fields, known := fieldsByType.Load(t)
	if !known {
		fields = slices.DeleteFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !f.IsExported() })
		fieldsByType.Store(t, fields)
	}
	return fields.([]reflect.StructField)
}
