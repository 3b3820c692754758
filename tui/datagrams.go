package tui

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	wire "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxDatagrams is how many packets of a flow are listed.
const maxDatagrams = 10_000

type flow = analyzer.DatagramFlow

var flowCatalog = &catalog[flow]{
	name: "Datagram flows",
	summary: func(r *analyzer.Report) string {
		if len(r.Datagrams) == 0 {
			return ""
		}
		return words.Count(len(r.Datagrams), "flow") + " of UD packets other than MADs"
	},
	rows: func(r *analyzer.Report) []*flow { return pointers(r.Datagrams) },
	columns: func(r *analyzer.Report) []column[*flow] {
		return []column[*flow]{
			{title: "FRAME", right: true, cell: func(f *flow) string { return ladder.FrameName(r, f.Capture, f.Frame) }},
			{title: "START (UTC)", spare: 3, cell: func(f *flow) string { return timeOfDay(f.Start) }},
			{title: "FROM", elastic: true, cell: func(f *flow) string { return f.From.String() }},
			{title: "TO", elastic: true, cell: func(f *flow) string { return f.To.String() }},
			{title: "DURATION", right: true, spare: 2, cell: func(f *flow) string { return words.Duration(f.End.Sub(f.Start)) }},
			{title: "PACKETS", right: true, cell: func(f *flow) string { return words.Number(f.Packets) }},
			{title: "DATA", right: true, spare: 1, cell: func(f *flow) string { return words.Bytes(f.Bytes) }},
		}
	},
	packets: []packetTab[flow]{{"First packet", func(f *flow) frameRef { return frameRef{frameID: frameID{f.Capture, f.Frame}} }}},
	open:    openFlow,
}

func openFlow(m *model, r *analyzer.Report, f *flow) tea.Cmd {
	archive := m.archive
	return lookUp(m,
		func(ctx context.Context) ([]analyzer.Event, error) { return archive.datagrams(ctx, r, f) },
		func(events []analyzer.Event) tea.Cmd { return m.push(datagramCatalog(f, events).browse(m, r)) })
}

// datagramCatalog lists the packets of one flow, as they were when it was opened.
func datagramCatalog(f *flow, events []analyzer.Event) *catalog[analyzer.Event] {
	type event = analyzer.Event
	summary := f.From.String() + " → " + f.To.String()
	if uint64(len(events)) < f.Packets {
		summary = fmt.Sprintf("the first %s of %s, %s", words.Number(len(events)), words.Number(f.Packets), summary)
	}
	return &catalog[event]{
		name:    "Datagrams",
		summary: func(*analyzer.Report) string { return summary },
		rows:    func(*analyzer.Report) []*event { return pointers(events) },
		columns: func(r *analyzer.Report) []column[*event] {
			return []column[*event]{
				{title: "FRAME", right: true, cell: func(e *event) string { return ladder.FrameName(r, e.Capture, e.Frame) }},
				{title: "TIME (UTC)", spare: 1, cell: func(e *event) string { return e.Time.UTC().Format(preciseTime) }},
				{title: "PACKET", elastic: true, cell: func(e *event) string { return fmt.Sprintf("%s, PSN %#x", e.Name, e.Sequence) }},
				{title: "DATA", right: true, cell: func(e *event) string { return words.Bytes(uint64(e.Length)) }},
			}
		},
		packets: []packetTab[event]{{"Packet", func(e *event) frameRef { return frameRef{frameID: frameOf(e), caption: e.Name, event: *e} }}},
	}
}

func (captures) datagrams(ctx context.Context, r *analyzer.Report, f *flow) (events []analyzer.Event, err error) {
	from, _ := wire.ParseAddr(f.From.Address) // A report's addresses always parse.
	to, _ := wire.ParseAddr(f.To.Address)
	var d wire.Decoder
	var p wire.Packet
	err = r.Replay(ctx, nil, func(e *analyzer.Event, frame *capture.Frame) bool {
		if e.Connection != 0 || e.Capture < f.Capture || e.Capture == f.Capture && e.Frame < f.Frame {
			return true
		}
		d.Decode(frame, &p)
		if p.Kind == wire.KindRDMA && p.Src == from && p.Dst == to && uint32(p.SrcQP) == f.From.QP && uint32(p.DestQP) == f.To.QP {
			e.Name, e.Sequence, e.Length = p.Opcode.String(), uint32(p.PSN), p.PayloadLen
			events = append(events, *e)
		}
		return uint64(len(events)) < min(f.Packets, maxDatagrams)
	})
	return events, err
}
