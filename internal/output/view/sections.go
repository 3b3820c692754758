package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Absent fills a cell that has no value, so that rows stay easy to read and to cut up.
const Absent = "-"

// Section is a table about one connection, in words.
type Section struct {
	Title  string
	Header []string
	Rows   [][]string
	// Flagged has the indexes of the rows that deserve attention.
	Flagged []int
}

// Sections returns those of a connection's tables that have rows: parameters,
// traffic, private data, and the time lost.
func Sections(c *analyzer.Connection, d *analyzer.Detail) []Section {
	sections := []Section{parameters(d), traffic(d), privateData(d), timeLost(c, d)}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Rows) == 0 })
}

var pairings = map[analyzer.Pairing]string{
	analyzer.PairingHandshake: "by the handshake",
	analyzer.PairingInferred:  "inferred: no handshake was captured, and only these two QPs fit each other's PSNs",
	analyzer.PairingGuess:     "a guess: no handshake was captured, and other QPs would fit as well",
	analyzer.PairingNone:      "none: only one direction was seen",
}

// Overview says who a connection joins, over what, and when.
func Overview(r *analyzer.Report, c *analyzer.Connection, d *analyzer.Detail) []Remark {
	moved := fmt.Sprintf("%s, %s of data", words.Count(c.Packets, "packet"), words.Bytes(c.Bytes))
	if c.Resent > 0 {
		moved += fmt.Sprintf("; %s resent (%s)", words.Number(c.Resent), words.Percent(c.Resent, c.Packets))
	}
	remarks := []Remark{
		{Label: "client", Text: endpoint(r, c.Client)},
		{Label: "server", Text: endpoint(r, c.Server)},
		{Label: "fabric", Text: Carrier(c)},
		{Label: "pairing", Text: pairings[c.Pairing]},
		{Label: "time", Text: words.Duration(c.End.Sub(c.Start)) + " from " + Timestamp(c.Start)},
		{Label: "traffic", Text: moved},
	}
	if len(r.Captures) > 1 {
		names := make([]string, len(d.Captures))
		for i, index := range d.Captures {
			names[i] = CaptureName(r, index)
		}
		remarks = append(remarks, Remark{Label: "seen in", Text: someOf(names, maxCaptures)})
	}
	return remarks
}

func endpoint(r *analyzer.Report, e analyzer.Endpoint) string {
	text := WithoutQP(e)
	if e.QP != 0 {
		text += fmt.Sprintf(", QP %#x (%d)", e.QP, e.QP)
	}
	if ranks := r.Host(e.Address).Ranks; len(ranks) > 0 {
		text += ", " + names.Ranks(ranks)
	}
	return text
}

func parameters(d *analyzer.Detail) Section {
	s := Section{Title: "Parameters", Header: []string{"", "side", "declared", "observed", ""}}
	for i, p := range d.Parameters {
		note := p.Note
		if deservesFlag(&p) {
			note = strings.TrimSuffix("DIFFERS: "+note, ": ")
			s.Flagged = append(s.Flagged, i)
		}
		s.Rows = append(s.Rows, []string{p.Name, p.Side, cmp.Or(p.Declared, Absent), cmp.Or(p.Observed, Absent), note})
	}
	return s
}

// deservesFlag passes over the CM's flow-control bit. It binds nothing, so it
// disagrees with the ACKs of healthy connections, and its note says so.
func deservesFlag(p *analyzer.Parameter) bool { return p.Differs && p.Name != "flow control" }

type direction = analyzer.Direction

func traffic(d *analyzer.Detail) Section {
	s := Section{Title: "Traffic", Header: []string{"", "client", "server"}}
	row := func(name string, cell func(*direction) string) {
		if client, server := cell(&d.Directions[0]), cell(&d.Directions[1]); client+server != "" {
			s.Rows = append(s.Rows, []string{name, cmp.Or(client, Absent), cmp.Or(server, Absent)})
		}
	}
	count := func(name string, n func(*direction) uint64) {
		row(name, func(d *direction) string { return unlessZero(n(d), words.Number) })
	}
	row("UDP source port", func(d *direction) string {
		return unlessZero(uint64(d.UDPSourcePort), func(n uint64) string { return fmt.Sprint(n) })
	})
	row("source MAC", func(d *direction) string { return d.SourceMAC })
	row("destination MAC", func(d *direction) string { return d.DestinationMAC })
	count("packets sent", func(d *direction) uint64 { return d.Packets })
	for _, name := range []string{"SEND", "WRITE", "READ", "ATOMIC"} {
		row(name, func(d *direction) string { return operation(d, name) })
	}
	row("goodput, with idle time", func(d *direction) string { return unlessZero(d.Goodput, words.Rate) })
	row("PSNs", psnRange)
	row("time to answer", latency)
	count("packets resent", func(d *direction) uint64 { return d.Resent })
	count("sequence NAKs received", func(d *direction) uint64 { return d.SequenceNAKs })
	count("RNR NAKs received", func(d *direction) uint64 { return d.RNRNAKs })
	count("fatal NAKs received", func(d *direction) uint64 { return d.FatalNAKs })
	count("CNPs received", func(d *direction) uint64 { return d.CNPs })
	count("ECN marks", func(d *direction) uint64 { return d.ECNMarked })
	return s
}

func unlessZero[N uint64 | float64](n N, word func(N) string) string {
	if n == 0 {
		return ""
	}
	return word(n)
}

func operation(d *direction, name string) string {
	for _, op := range d.Operations {
		if op.Name != name {
			continue
		}
		text := words.Count(op.Messages, "message") + ", " + words.Bytes(op.Bytes)
		if len(d.Operations) > 1 && op.Goodput > 0 {
			text += ", " + words.Rate(op.Goodput)
		}
		return text
	}
	return ""
}

func psnRange(d *direction) string {
	if d.FirstPSN == 0 && d.LastPSN == 0 {
		return ""
	}
	return fmt.Sprintf("%#x to %#x", d.FirstPSN, d.LastPSN)
}

func latency(d *direction) string {
	switch l := d.Latency; l.Samples {
	case 0:
		return ""
	case 1:
		return words.Duration(l.Mean)
	default:
		return fmt.Sprintf("%s (%s to %s)", words.Duration(l.Mean), words.Duration(l.Min), words.Duration(l.Max))
	}
}

func privateData(d *analyzer.Detail) Section {
	s := Section{Title: "Private data", Header: []string{"message", "field", "value"}}
	for _, p := range d.PrivateData {
		s.Rows = append(s.Rows, []string{p.Message, p.Name, p.Value})
	}
	return s
}

func timeLost(c *analyzer.Connection, d *analyzer.Detail) Section {
	s := Section{Title: "Time lost", Header: []string{"cause", "times", "time", "of the connection's life"}}
	life := c.End.Sub(c.Start)
	for _, t := range d.TimeLost {
		// A wait may outlast the last packet, and both directions may wait at once.
		share := words.Percent(min(t.Duration, life), life)
		s.Rows = append(s.Rows, []string{t.Cause, words.Number(t.Count), words.Duration(t.Duration), share})
	}
	return s
}
