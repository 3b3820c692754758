package ethernet

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// AddTCP notes openings and, once there is trouble to set them against, all packets.
func (t *Tracker) AddTCP(p *packet.Packet, at record.Moment, troubled bool) {
	if troubled || p.TCP.Flags&packet.SYN != 0 {
		t.contact(record.HostPair{Src: p.Src, Dst: p.Dst, Tunnel: p.Tunnel}).TCP = at
	}
}

// AddICMP takes in an ICMP or ICMPv6 message.
func (t *Tracker) AddICMP(p *packet.Packet, at record.Moment) {
	const udp, rocePort = 17, 4791
	e, isError := p.ICMPError()
	switch {
	case !isError:
		t.contact(record.HostPair{Src: p.Src, Dst: p.Dst, Tunnel: p.Tunnel}).Echo = at
	case e.Protocol == udp && e.DstPort == rocePort:
		contact := t.contact(record.HostPair{Src: e.Src, Dst: e.Dst, Tunnel: p.Tunnel})
		contact.Error, contact.ErrorAt, contact.Reporter = e, at, p.Src
	}
}

// contact returns an entry to fill in. A full table takes no new ones, which costs only hints.
func (t *Tracker) contact(key record.HostPair) *record.Contact {
	contact := t.contacts[key]
	switch {
	case contact != nil:
		return contact
	case len(t.contacts) >= MaxContacts:
		return &t.discarded
	case t.contacts == nil:
		t.contacts = map[record.HostPair]*record.Contact{}
	}
	contact = new(record.Contact)
	t.contacts[key] = contact
	return contact
}
