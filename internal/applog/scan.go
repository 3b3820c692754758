package applog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	blockBytes = 256 << 10
	// reach is how much of a line is read on either side of a key. Lines may be of any length.
	reach  = 2 << 10
	escape = 0x1b
)

var newline, noBreakSpace = []byte("\n"), []byte("\u00a0")

// scanned is what a scan learnt of a whole file.
type scanned struct {
	lines  int
	binary bool // it starts like no text
}

// scan calls visit for each line that has a pattern's key, with its number and
// some of the text after it. A carriage return ends a line, as progress bars
// use it, but only line feeds are counted, as editors and grep count.
func scan(ctx context.Context, r io.Reader, visit func(number int, line, after []byte)) (s scanned, err error) {
	var (
		sieve       = theSieve()
		source      = plain{Reader: transform.NewReader(bufio.NewReaderSize(r, blockBytes), unicode.BOMOverride(transform.Nop))}
		buffer      = make([]byte, blockBytes+loadBytes)
		text        []byte
		at, counted int // how far text is searched, and how far its lines are counted
		found       []int
	)
	for first := true; err == nil; first = false {
		text, err = source.fill(ctx, buffer[:len(text)], blockBytes)
		if first {
			s.binary = bytes.IndexByte(text[:min(len(text), reach)], 0) >= 0
		}
		limit := len(text)
		if err == nil {
			limit -= reach
		}
		for at < limit {
			var hit int
			if hit, found = sieve.next(text, at, limit, found[:0]); hit < 0 {
				at = limit
				break
			}
			start, end := lineAround(text, hit)
			s.lines += bytes.Count(text[counted:hit], newline)
			visit(s.lines+1, text[start:end], text[end:min(len(text), hit+reach)])
			at, counted = max(end, hit+1), hit
		}
		s.lines += bytes.Count(text[counted:at], newline)
		if err == nil {
			kept := at - reach
			text, at, counted = buffer[:copy(buffer, text[kept:])], reach, reach
		}
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		s.lines++
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s, err
}

func lineAround(text []byte, at int) (start, end int) {
	start, end = max(0, at-reach), min(len(text), at+reach)
	for _, c := range []byte{'\n', '\r'} {
		start += bytes.LastIndexByte(text[start:at], c) + 1
		if i := bytes.IndexByte(text[at:end], c); i >= 0 {
			end = at + i
		}
	}
	return start, end
}

// plain reads text without its colour codes, and with ordinary spaces for all others.
type plain struct {
	io.Reader
	inCode int // bytes of an unfinished code that were dropped
}

// fill appends to text until it has size bytes.
func (p *plain) fill(ctx context.Context, text []byte, size int) (_ []byte, err error) {
	for len(text) < size && err == nil {
		if err = ctx.Err(); err == nil {
			n, old := 0, len(text)
			n, err = p.Read(text[old:size])
			text = text[:old+p.clean(text[old:old+n])]
			// Tickets and chats put in no-break spaces, which a read may split.
			if from := max(0, old-1); bytes.Contains(text[from:], noBreakSpace) {
				text = append(text[:from], bytes.ReplaceAll(text[from:], noBreakSpace, []byte{' '})...)
			}
		}
	}
	return text, err
}

// clean works in place, and returns the length that is left.
func (p *plain) clean(b []byte) (kept int) {
	for rest := b; len(rest) > 0; {
		if p.inCode == 0 {
			text, after, found := bytes.Cut(rest, []byte{escape})
			kept += copy(b[kept:], text)
			if rest = after; found {
				p.inCode = 1
			}
			continue
		}
		switch c := rest[0]; {
		case c < ' ': // the code is broken off
			p.inCode = 0
			continue
		case p.inCode == 1 && c == '[', c < '@':
			p.inCode++
		default:
			p.inCode = 0
		}
		rest = rest[1:]
	}
	for rest := b[:kept]; ; {
		i := bytes.IndexByte(rest, '\t')
		if i < 0 {
			return kept
		}
		rest[i], rest = ' ', rest[i+1:]
	}
}
