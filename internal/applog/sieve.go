package applog

import (
	"encoding/binary"
	"slices"
	"sync"
)

// The sieve finds the few lines of a log that are worth a closer look. It reads
// a gram of 6 bytes at every third byte, so it meets one gram of any key of 8.
const (
	gramBytes = 6
	stride    = 3
	minKey    = gramBytes + stride - 1
	// loadBytes are loaded for a gram, so that many must follow the text.
	loadBytes = 8
	hashBits  = 16
)

type sieve struct {
	seen  [1 << hashBits / 64]uint64
	grams map[uint64][]gram
	forms []form // by pattern
	keys  []string
}

// gram is a part of a pattern's key, at this offset in it.
type gram struct{ pattern, offset int }

// theSieve is built on first use, so that no other command pays for it.
var theSieve = sync.OnceValue(func() *sieve {
	s := &sieve{grams: map[uint64][]gram{}}
	for i, p := range patterns {
		f := parseForm(p.form)
		key := f.key()
		if len(key) < minKey {
			panic("applog: too little text in " + p.form)
		}
		s.forms, s.keys = append(s.forms, f), append(s.keys, key)
		padded := append([]byte(key), make([]byte, loadBytes)...)
		for n := range stride {
			offset := (len(key)-minKey)/2 + n
			g := gramAt(padded, offset)
			s.seen[hash(g)/64] |= 1 << (hash(g) % 64)
			s.grams[g] = append(s.grams[g], gram{i, offset})
		}
	}
	return s
})

// gramAt sets the bit that tells a letter's cases apart.
func gramAt(text []byte, i int) uint64 {
	return (binary.LittleEndian.Uint64(text[i:]) | 0x2020202020202020) << (64 - 8*gramBytes)
}

func hash(gram uint64) uint64 { return gram * 0x9e3779b97f4a7c15 >> (64 - hashBits) }

// next returns the first place in text[from:to] that is inside a key, or -1,
// and appends the patterns that have that key. The text needs loadBytes of
// spare capacity.
func (s *sieve) next(text []byte, from, to int, found []int) (int, []int) {
	padded, before := text[:len(text)+loadBytes], len(found)
	for i := from; i < to; i += stride {
		g := gramAt(padded, i)
		if h := hash(g); s.seen[h/64]&(1<<(h%64)) == 0 {
			continue
		}
		for _, c := range s.grams[g] {
			if i >= c.offset && hasFolded(text[i-c.offset:], s.keys[c.pattern]) {
				found = append(found, c.pattern)
			}
		}
		if len(found) > before {
			return i, found
		}
	}
	return -1, found
}

// candidates returns the patterns whose keys are in a line, in the table's order.
func (s *sieve) candidates(line []byte, found []int) []int {
	for at := -stride; ; {
		if at, found = s.next(line, at+stride, len(line), found); at < 0 {
			slices.Sort(found)
			return slices.Compact(found)
		}
	}
}

func hasFolded(text []byte, key string) bool {
	if len(text) < len(key) {
		return false
	}
	for i := range len(key) {
		if lower(text[i]) != key[i] {
			return false
		}
	}
	return true
}

// lower leaves all but ASCII alone, so that a line and its lower case have the same offsets.
func lower(c byte) byte {
	if c-'A' <= 'Z'-'A' {
		c += 'a' - 'A'
	}
	return c
}

// lowerAll is lower for 8 bytes at a time. The text needs loadBytes of spare capacity.
func lowerAll(text []byte) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := 0; i < len(text); i += loadBytes {
		word := binary.LittleEndian.Uint64(text[i : i+loadBytes])
		fromA, pastZ := word&^highs+(0x80-'A')*ones, word&^highs+(0x7f-'Z')*ones
		binary.LittleEndian.PutUint64(text[i:i+loadBytes], word|fromA&^pastZ&^word&highs>>2)
	}
}
