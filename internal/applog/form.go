package applog

import "strings"

// A form is a program's format string, written so that it can be read back:
//
//	text     stands for itself, in any letter case
//	{field}  reads a value; see fields
//	*        skips any text
//	?        starts a part that may stand anywhere in the line, or be missing
//
// Regular expressions would do the same some ten times slower, and a job that
// fails can print millions of errors.
type form struct{ needed, optional []phrase }

// A phrase is text and fields with nothing skipped between them.
type phrase []step

type step struct {
	text  string
	field *field // may be nil
}

func parseForm(source string) form {
	var f form
	needed, optional, _ := strings.Cut(source, "?")
	for text := range strings.SplitSeq(needed, "*") {
		f.needed = append(f.needed, parsePhrase(text))
	}
	for text := range strings.FieldsFuncSeq(optional, func(r rune) bool { return r == '?' }) {
		f.optional = append(f.optional, parsePhrase(text))
	}
	return f
}

func parsePhrase(source string) (p phrase) {
	for source != "" {
		text, rest, hasField := strings.Cut(source, "{")
		name, rest, _ := strings.Cut(rest, "}")
		if hasField && fields[name] == nil {
			panic("applog: no field " + name)
		}
		p, source = append(p, step{strings.ToLower(text), fields[name]}), rest
	}
	return p
}

// key is the longest text that every line of the form has.
func (f *form) key() (key string) {
	for _, p := range f.needed {
		for _, s := range p {
			if len(s.text) > len(key) {
				key = s.text
			}
		}
	}
	return key
}

// read returns where the form starts in a line in lower case, or -1.
func (f *form) read(v *values, line string) int {
	start, at := -1, 0
	for _, p := range f.needed {
		from, to := p.find(v, line, at)
		if from < 0 {
			return -1
		}
		if at = to; start < 0 {
			start = from
		}
	}
	for _, p := range f.optional {
		p.find(v, line, 0)
	}
	return start
}

func (p phrase) find(v *values, line string, from int) (start, end int) {
	for from < len(line) {
		i := strings.Index(line[from:], p[0].text)
		if i < 0 {
			break
		}
		from += i
		if n := p.read(v, line[from:]); n > 0 {
			return from, from + n
		}
		from++
	}
	return -1, -1
}

// maxSteps is the most fields that a phrase may have, and one more.
const maxSteps = 6

// read returns the length of the phrase at the start of s, or 0. It keeps the
// fields' values only if all of the phrase is there.
func (p phrase) read(v *values, s string) (length int) {
	var spans [maxSteps][2]int
	for i, step := range p {
		if !strings.HasPrefix(s[length:], step.text) {
			return 0
		}
		if length += len(step.text); step.field != nil {
			n := step.field.span(s[length:])
			if n == 0 {
				return 0
			}
			spans[i], length = [2]int{length, length + n}, length+n
		}
	}
	for i, step := range p {
		if step.field != nil {
			step.field.keep(v, s[spans[i][0]:spans[i][1]])
		}
	}
	return length
}
