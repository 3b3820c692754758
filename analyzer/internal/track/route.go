package track

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

type route struct {
	record.Route
	key   record.HostPair
	back  *route
	flows int
	// naked is the latest NAK for a request that was sent this way.
	naked record.Ref
	// uncertain holds the flows whose answers may yet turn out to be others.
	uncertain []candidate
}

// routeOf returns a route, making it and its reverse if need be.
func (t *Tracker) routeOf(key record.HostPair) *route {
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

func (t *Tracker) newRoute(key record.HostPair) *route {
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
		maps.DeleteFunc(t.routes, func(_ record.HostPair, r *route) bool { return r.flows == 0 && r.back.flows == 0 })
	}
}
