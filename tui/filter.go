package tui

import (
	"net/netip"
	"slices"
	"strings"
)

// filter is what was typed after "/": terms that a row must all satisfy.
type filter []term

type term struct {
	text    string
	negated bool
	// whole is set for an address, a QP or an ID: 10.0.0.1 must not find 10.0.0.12.
	whole bool
}

func parseFilter(text string) filter {
	var f filter
	// A LID is the one address with a space in it.
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), "lid ", "lid")) {
		var t term
		if t.text, t.negated = strings.CutPrefix(word, "!"); t.text == "" {
			continue
		}
		if address, err := netip.ParseAddr(t.text); err == nil && !strings.HasSuffix(t.text, ":") {
			t.text, t.whole = address.String(), true
		}
		for _, prefix := range []string{"#", "0x", "lid"} {
			t.whole = t.whole || len(t.text) > len(prefix) && strings.HasPrefix(t.text, prefix)
		}
		f = append(f, t)
	}
	return f
}

// matches may change the values.
func (f filter) matches(values []string) bool {
	for i, value := range values {
		values[i] = strings.Replace(strings.ToLower(value), "lid ", "lid", 1)
	}
	for _, t := range f {
		if slices.ContainsFunc(values, t.finds) == t.negated {
			return false
		}
	}
	return true
}

func (t term) finds(value string) bool {
	if t.whole {
		return value == t.text
	}
	return strings.Contains(value, t.text)
}
