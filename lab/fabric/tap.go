//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// datagram is a MAD with its addresses. An SA's table is still in one piece.
type datagram struct {
	time     time.Time
	from, to ib.LID
	header   mad.MAD
	body     []byte
}

// entry is a datagram as a program on a host sent or received it.
type entry struct {
	datagram
	host *node
	sent bool
}

// readTap parses what umad/tap.c wrote, up to the last whole entry.
func readTap(host *node, file []byte) (entries []entry) {
	for r := bytes.NewBuffer(file); ; {
		var head struct {
			Time       int64
			Length     uint32
			Peer, Sent uint16
		}
		if binary.Read(r, binary.NativeEndian, &head) != nil || r.Len() < int(head.Length) {
			return entries
		}
		data := make([]byte, max(head.Length, mad.Len))
		copy(data, r.Next(int(head.Length)))
		e := entry{datagram{time: time.Unix(0, head.Time), from: host.lid, to: ib.LID(head.Peer)}, host, head.Sent != 0}
		if !e.sent {
			e.from, e.to = e.to, e.from
		}
		_ = e.header.DecodeFromBytes(data, gopacket.NilDecodeFeedback) // it is long enough
		if e.body = e.header.Payload; e.header.Class == mad.ClassSA {
			e.body = e.body[:max(head.Length, mad.HeaderLen+saDataAt)-mad.HeaderLen]
		}
		entries = append(entries, e)
	}
}

// cable returns what has crossed the tapped host's cable since the capture started.
func (s *simulation) cable() []datagram {
	var entries []entry
	for _, host := range s.hosts {
		file, err := os.ReadFile(s.path(host.name + ".tap"))
		if !errors.Is(err, fs.ErrNotExist) {
			s.fail(err)
		}
		entries = append(entries, readTap(host, file)...)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	var crossed []datagram
	traps := map[ib.LID]uint64{}
	for _, e := range entries {
		if !s.crosses(&e) {
			continue
		}
		// ibsim gives every trap the ID 0.
		switch e.header.Method {
		case mad.MethodTrap:
			traps[e.from]++
			e.header.TransactionID = traps[e.from]
		case mad.MethodTrapRepress:
			e.header.TransactionID = traps[e.to]
		}
		if e.time.After(s.from) {
			crossed = append(crossed, segments(e.datagram)...)
		}
	}
	return s.withBadMKeyTraps(crossed)
}

// crosses reports whether the entry stands for a packet on the tapped cable, and
// makes it look as it would there. An exchange is taken from its requester, as
// ibsim's agents and a stopped OpenSM write no entries. The exceptions are traps,
// which ibsim sends, and the SA's responses, which it cuts to one packet.
func (s *simulation) crosses(e *entry) bool {
	h, tapped := &e.header, s.tapped()
	atRequester := e.sent != h.Method.IsResponse()
	h.TransactionID &= 1<<32 - 1 // ibsim uses the rest
	switch {
	case h.Class == mad.ClassSMPDirected:
		return atRequester && e.routeCrosses(tapped)
	case (e.from == tapped.lid) == (e.to == tapped.lid):
		return false
	case h.Method == mad.MethodTrap:
		return true
	case h.Class == mad.ClassSA && h.Method.IsResponse():
		return e.sent
	}
	return atRequester
}

func (e *entry) routeCrosses(tapped *node) bool {
	var smp mad.SMP
	_, hops, _ := e.header.Route()
	if hops == 0 || smp.DecodeFromBytes(e.body, gopacket.NilDecodeFeedback) != nil {
		return false
	}
	entered, pointer := e.host.walk(smp.InitialPath[1:][:hops]), uint8(1)
	if e.host != tapped {
		if pointer = hops; len(entered) < int(hops) || entered[hops-1].node != tapped {
			return false
		}
	}
	// A request has noted the ports of the hops that it has left, and a response all.
	if clear(smp.ReturnPath); e.sent {
		entered = entered[:min(int(pointer)-1, len(entered))]
	}
	for i, port := range entered {
		smp.ReturnPath[1+i] = byte(port.port)
	}
	e.from, e.to = ib.PermissiveLID, ib.PermissiveLID
	e.header.ClassSpecific = uint16(pointer)<<8 | uint16(hops)
	e.header.TransactionID |= uint64(e.host.lid) << 32 // Linux puts a number of the agent's there
	return true
}
