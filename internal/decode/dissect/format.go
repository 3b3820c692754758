package dissect

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// String returns the addresses, the protocol and the info.
func (s Summary) String() string {
	if s.Source == "" {
		return s.Protocol + "  " + s.Info
	}
	return s.Source + " → " + s.Destination + "  " + s.Protocol + "  " + s.Info
}

// AppendLine appends a line that starts with the frame's number and the seconds since start.
func (s Summary) AppendLine(b []byte, start time.Time) []byte {
	return fmt.Appendf(b, "%6d %11.6f  %v\n", s.Frame, s.Time.Sub(start).Seconds(), s)
}

// AppendText appends the frame with a line for every field.
func (t Tree) AppendText(b []byte) []byte {
	b = fmt.Appendf(b, "Frame %d: %v\n  Time: %s\n  Length: %d", t.Frame, t.Summary, t.Time.UTC().Format(timeLayout), t.Length)
	if t.Captured < t.Length {
		b = fmt.Appendf(b, ", of which %d captured", t.Captured)
	}
	return appendFields(append(b, '\n'), t.Layers, "  ")
}

func appendFields(b []byte, fields []Field, indent string) []byte {
	for _, f := range fields {
		b = append(append(b, indent...), f.Name...)
		if value := f.Value.String(); value != "" {
			b = append(append(b, ": "...), value...)
		}
		if b = append(b, '\n'); len(f.Fields) > 0 {
			b = appendFields(b, f.Fields, indent+"  ")
		}
	}
	return b
}

const timeLayout = "2006-01-02T15:04:05.000000000Z07:00"

// AppendJSON appends one line with an object for each layer. A key is the
// field's name in snake case. A number that has a meaning is followed by that
// under KEY_text; 64-bit numbers and bytes are strings of hex digits.
func (t Tree) AppendJSON(b []byte) []byte {
	b = strconv.AppendUint(append(b, `{"frame":`...), t.Frame, 10)
	b = t.Time.UTC().AppendFormat(append(b, `,"time":"`...), timeLayout)
	b = appendMembers(append(b, `",`...), []Field{
		note("length", dec(t.Length)),
		note("captured", dec(t.Captured)),
		note("source", Value{text: t.Source}),
		note("destination", Value{text: t.Destination}),
		note("protocol", Value{text: t.Protocol}),
		note("info", Value{text: t.Info}),
	})
	if len(t.Layers) > 0 {
		b = appendMembers(append(b, ','), t.Layers)
	}
	return append(b, "}\n"...)
}

func appendMembers(b []byte, fields []Field) []byte {
	for i := range fields {
		if i > 0 {
			b = append(b, ',')
		}
		f := &fields[i]
		b = appendField(appendKey(b, f.Name, ""), f)
		if v := f.Value; v.text != "" && v.form != formText && v.form != formBytes {
			b = appendString(appendKey(append(b, ','), f.Name, "_text"), v.text)
		}
	}
	return b
}

func appendField(b []byte, f *Field) []byte {
	switch {
	case f.isList:
		b = append(b, '[')
		for i := range f.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendField(b, &f.Fields[i])
		}
		return append(b, ']')
	case len(f.Fields) > 0:
		return append(appendMembers(append(b, '{'), f.Fields), '}')
	}
	switch v := f.Value; v.form {
	case formDecimal, formHex:
		return strconv.AppendUint(b, v.number, 10)
	case formFlag:
		return strconv.AppendBool(b, v.number != 0)
	case formWide:
		return fmt.Appendf(b, `"0x%016x"`, v.number)
	case formBytes:
		return appendString(b, v.text+strings.Repeat("00", int(v.number)))
	default:
		return appendString(b, v.text)
	}
}

func appendKey(b []byte, name, suffix string) []byte {
	b = append(b, '"')
	for _, c := range []byte(name) {
		switch {
		case c >= 'A' && c <= 'Z':
			b = append(b, c-'A'+'a')
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9':
			b = append(b, c)
		case b[len(b)-1] != '_':
			b = append(b, '_')
		}
	}
	return append(append(b, suffix...), `":`...)
}

// appendString needs s to be printable, as all text in a Tree is.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, c := range []byte(s) {
		if c == '"' || c == '\\' {
			b = append(b, '\\')
		}
		b = append(b, c)
	}
	return append(b, '"')
}
