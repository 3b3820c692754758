package subnet

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// table names a bounded part of the topology.
type table uint8

const (
	nodes table = iota
	ports
	addresses
	readings
	managers
	controls
	sweeps
	notices
	groups
	members
	paths
	resentRoutes
	tables
)

// limits fit the largest subnet, which has 49,151 LIDs. Where a list is in order of
// time, its middle makes room; any other table takes in no more.
var limits = [tables]record.Eviction{
	nodes:        {Table: "subnet nodes", Limit: 1 << 17},
	ports:        {Table: "subnet ports", Limit: 1 << 18},
	addresses:    {Table: "subnet addresses", Limit: 1 << 17},
	readings:     {Table: "readings of a port", Limit: 64},
	managers:     {Table: "subnet managers", Limit: 64},
	controls:     {Table: "subnet managers' controls", Limit: 1 << 8},
	sweeps:       {Table: "sweeps", Limit: 1 << 12},
	notices:      {Table: "traps and reports", Limit: 1 << 12},
	groups:       {Table: "multicast groups", Limit: 1 << 14},
	members:      {Table: "multicast members", Limit: 1 << 17},
	paths:        {Table: "path records", Limit: 1 << 16},
	resentRoutes: {Table: "routes of resent MADs", Limit: 1 << 12},
}

const (
	maxLinksOfPort = 4
	maxIPsOfPort   = 8
	// Every history has room for ownReadings, which a port's way from Down to
	// Active fills. Those that grow longer share sharedReadings.
	ownReadings    = 4
	sharedReadings = 1 << 17
	// maxTransfers bounds the SA's tables that are followed at once.
	maxTransfers = 1 << 8
)

// budget counts what the limits turned away.
type budget struct {
	refused      [tables]uint64
	longReadings int
}

// admits reports whether a table of some size may grow.
func (b *budget) admits(t table, size int) bool {
	if size >= limits[t].Limit {
		b.refused[t]++
	}
	return size < limits[t].Limit
}

func (b *budget) evictions() []record.Eviction {
	all := limits
	for t := range all {
		all[t].Count = b.refused[t]
	}
	return all[:]
}

// appendEvent keeps a full list's first half, which shows how things began, and its latest entries.
func appendEvent[T any](b *budget, t table, list []T, event T) []T {
	if limit := limits[t].Limit; len(list) >= limit {
		list = slices.Delete(list, limit/2, limit/2+limit/evictionShare)
		b.refused[t] += uint64(limit / evictionShare)
	}
	return append(list, event)
}

// appendReading adds sightings of a value that come after all of the history.
func appendReading[T comparable](b *budget, history []record.Reading[T], r record.Reading[T]) []record.Reading[T] {
	switch n := len(history); {
	case n > 0 && history[n-1].Value == r.Value:
		history[n-1].Copies = history[n-1].Joined(r.Copies)
		return history
	case n < ownReadings:
	case n < limits[readings].Limit && b.longReadings < sharedReadings:
		b.longReadings++
	default:
		b.refused[readings]++
		history = slices.Delete(history, 1, 2)
	}
	return append(history, r)
}

func once(at record.Moment) record.Copies { return record.Copies{First: at, Last: at, Count: 1} }

func reading[T comparable](value T, at record.Moment) record.Reading[T] {
	return record.Reading[T]{Value: value, Copies: once(at)}
}

// put sets an entry of a map that may be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// putWithin is put for a bounded table, and reports whether there was room.
func putWithin[K comparable, V any](b *budget, t table, m *map[K]V, key K, value V) bool {
	if _, held := (*m)[key]; !held && !b.admits(t, len(*m)) {
		return false
	}
	put(m, key, value)
	return true
}
