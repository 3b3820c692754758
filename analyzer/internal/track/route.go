package track

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// RouteKey names one direction between two hosts.
type RouteKey struct {
	Src, Dst packet.Addr
	Tunnel   uint32
}

// Reverse returns the opposite direction.
func (k RouteKey) Reverse() RouteKey { return RouteKey{k.Dst, k.Src, k.Tunnel} }

// Route is what all the QPs and CM messages of one direction have in common.
type Route struct {
	// Last is the latest packet of any QP, and LastCM the latest CM message.
	Last, LastCM Moment
	// Progress is the latest answer that acknowledged a request sent this way, and ProgressPort that request's UDP source port.
	Progress     Moment
	ProgressPort uint16
	// Largest is the largest packet seen, and Delivered the largest acknowledged.
	Largest, Delivered uint16
	// BadICRCAccepted is set if a packet that fails its ICRC in the capture was acknowledged, and so was good on the wire.
	BadICRCAccepted bool
}

// Seen reports whether any RDMA packet went this way.
func (r Route) Seen() bool { return r.Last.Seen() || r.LastCM.Seen() }

type route struct {
	Route
	key   RouteKey
	back  *route
	flows int
	// naked is the latest NAK for a request that was sent this way.
	naked Ref
	// uncertain holds the flows whose answers may yet turn out to be others.
	uncertain []candidate
}

// routeOf returns a route, making it and its reverse if need be.
func (t *Tracker) routeOf(key RouteKey) *route {
	// A handshake asks for the same two again and again.
	if last := t.lastRoute; last != nil && key.Tunnel == last.key.Tunnel {
		switch {
		case key.Src == last.key.Src && key.Dst == last.key.Dst:
			return last
		case key.Src == last.key.Dst && key.Dst == last.key.Src:
			return last.back
		}
	}
	if t.lastRoute = t.routes[key]; t.lastRoute == nil {
		t.lastRoute = t.newRoute(key)
	}
	return t.lastRoute
}

func (t *Tracker) newRoute(key RouteKey) *route {
	r := &route{key: key}
	if r.back = r; key.Src != key.Dst {
		r.back = &route{key: key.Reverse(), back: r}
	}
	if len(t.routes) >= maxRoutes {
		t.evictRoutes()
	}
	if len(t.routes) < maxRoutes {
		t.routes[key], t.routes[key.Reverse()] = r, r.back
	}
	return r
}

// evictRoutes forgets the host pairs that have no open flow. It looks only now and then, as there may be none.
func (t *Tracker) evictRoutes() {
	const every = maxRoutes / 16
	if t.evicted[HostPairs]++; t.evicted[HostPairs]%every == 1 {
		maps.DeleteFunc(t.routes, func(_ RouteKey, r *route) bool { return r.flows == 0 && r.back.flows == 0 })
	}
}

// Contact is what other protocols show about one direction.
type Contact struct {
	// TCP is its latest packet and Echo the latest ICMP message that is no error.
	TCP, Echo Moment
	// Error is the latest ICMP error about a RoCE packet sent this way, and Reporter its sender.
	Error    packet.ICMPError
	ErrorAt  Moment
	Reporter packet.Addr
}

type contacts struct {
	byRoute   map[RouteKey]*Contact
	discarded Contact
}

// addTCP notes openings and, once there is trouble to set them against, all packets.
func (c *contacts) addTCP(p *packet.Packet, at Moment, troubled bool) {
	if troubled || p.TCP.Flags&packet.SYN != 0 {
		c.of(RouteKey{p.Src, p.Dst, p.Tunnel}).TCP = at
	}
}

func (c *contacts) addICMP(p *packet.Packet, at Moment) {
	const udp, rocePort = 17, 4791
	e, isError := p.ICMPError()
	switch {
	case !isError:
		c.of(RouteKey{p.Src, p.Dst, p.Tunnel}).Echo = at
	case e.Protocol == udp && e.DstPort == rocePort:
		contact := c.of(RouteKey{e.Src, e.Dst, p.Tunnel})
		contact.Error, contact.ErrorAt, contact.Reporter = e, at, p.Src
	}
}

// of returns an entry to fill in. A full table takes no new ones, which costs only hints.
func (c *contacts) of(key RouteKey) *Contact {
	contact := c.byRoute[key]
	switch {
	case contact != nil:
		return contact
	case len(c.byRoute) >= maxContacts:
		return &c.discarded
	case c.byRoute == nil:
		c.byRoute = map[RouteKey]*Contact{}
	}
	contact = new(Contact)
	c.byRoute[key] = contact
	return contact
}
