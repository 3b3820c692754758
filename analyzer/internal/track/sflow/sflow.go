// Package sflow counts the RDMA packets that sFlow agents sample, or report having dropped.
package sflow

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// maxEntries bounds each table, and maxReason the bytes of a trap's name.
const maxEntries, maxReason = 1 << 16, 64

// Tracker follows one vantage point. Its zero value is ready.
type Tracker struct {
	decoder packet.Decoder
	sampled record.Sampled
	skipped uint64
}

// Add takes in a datagram, and reports whether it tells of RDMA.
func (t *Tracker) Add(datagram *packet.Packet, at record.Moment) (rdma bool) {
	if t.sampled.Pairs == nil {
		t.sampled = record.Sampled{Pairs: map[record.HostPair]record.Samples{}, Drops: map[record.DropKey]record.Drop{}}
	}
	for s := range t.decoder.Samples(datagram) {
		p := &s.Packet
		if p.Kind != packet.KindRDMA && p.Kind != packet.KindCut {
			continue
		}
		rdma = true
		pair := record.HostPair{Src: p.Src, Dst: p.Dst, Tunnel: p.Tunnel}
		if s.Dropped {
			update(t, t.sampled.Drops, record.DropKey{HostPair: pair, QP: uint32(p.DestQP)}, func(d *record.Drop) { noteDrop(d, s, at) })
		}
		if s.Rate > 0 {
			update(t, t.sampled.Pairs, pair, func(n *record.Samples) { count(n, s, at) })
		}
	}
	return rdma
}

func update[K comparable, V any](t *Tracker, table map[K]V, key K, change func(*V)) {
	entry, known := table[key]
	if !known && len(table) >= maxEntries {
		t.skipped++
		return
	}
	change(&entry)
	table[key] = entry
}

func noteDrop(d *record.Drop, s *packet.Sample, at record.Moment) {
	d.Add(1, at)
	d.Agent, d.Port, d.PSN, d.Reason = s.Agent, s.DropPort(), uint32(s.Packet.PSN), s.Reason.String()
	if len(s.Trap) > 0 {
		d.Reason = string(s.Trap[:min(len(s.Trap), maxReason)])
	}
}

func count(n *record.Samples, s *packet.Sample, at record.Moment) {
	p := &s.Packet
	n.Add(1, at)
	if n.Packets += uint64(s.Rate); p.Congested() {
		n.Marked.Add(1, at)
	}
	switch {
	case p.Opcode.IsCNP():
		n.CNPs.Add(1, at)
	case p.Kind == packet.KindCut || p.Opcode.Transport() == bth.RD || p.Opcode.Operation() != bth.Acknowledge || p.Syndrome.IsACK():
	case p.Syndrome.IsRNR():
		n.RNRNAKs.Add(1, at)
	case p.Syndrome == bth.NAKSequence:
		n.SequenceNAKs.Add(1, at)
	default:
		n.FatalNAKs.Add(1, at)
	}
}

// Snapshot fills in what has been seen, and returns what was left out.
func (t *Tracker) Snapshot(s *record.Sampled) []record.Eviction {
	s.Pairs, s.Drops = maps.Clone(t.sampled.Pairs), maps.Clone(t.sampled.Drops)
	return []record.Eviction{{Table: "sFlow samples", Limit: maxEntries, Count: t.skipped}}
}
