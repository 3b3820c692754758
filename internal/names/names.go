// Package names knows which host has which address and runs which ranks. It
// asks no name server: all it knows comes from files, logs and captures.
package names

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// Limit is how many addresses a table holds, and likewise how many ranks.
	Limit = 1 << 17
	// maxName is the longest name that DNS allows.
	maxName = 253
	// maxAliases bounds the other names of one address.
	maxAliases = 4
)

// Table maps addresses to names and back. The zero value is empty, and a nil
// table answers every question with nothing.
//
// Addresses are spelled as a report spells them ("192.0.2.1", "fe80::1",
// "LID 7"), and GUIDs as "0x" and 16 digits. Letter case never matters.
type Table struct {
	names     map[string]string   // by address
	addresses map[string][]string // by folded name
	ranks     map[string][]int    // by folded short name, in order
	hosts     map[int]string      // by rank
	// Dropped counts what was added beyond the Limit.
	Dropped int
}

// Add names an address or a GUID. The first name that an address gets stays.
func (t *Table) Add(address, name string, aliases ...string) {
	address, ok := canonical(address)
	if !ok || name == "" || len(name) > maxName || t.names[address] != "" {
		return
	}
	if len(t.names) >= Limit {
		t.Dropped++
		return
	}
	if t.names == nil {
		t.names, t.addresses = map[string]string{}, map[string][]string{}
	}
	t.names[address] = strings.Clone(words.Safe(name))
	for _, name := range append([]string{name}, aliases[:min(len(aliases), maxAliases)]...) {
		for _, key := range []string{strings.ToLower(name), Short(name)} {
			if have := t.addresses[key]; len(key) <= maxName && (len(have) == 0 || have[len(have)-1] != address) {
				t.addresses[strings.Clone(key)] = append(have, address)
			}
		}
	}
}

// AddRank notes that a host runs a rank. The first host of a rank stays.
func (t *Table) AddRank(host string, rank int) {
	if host == "" || len(host) > maxName || t.hosts[rank] != "" {
		return
	}
	if len(t.hosts) >= Limit {
		t.Dropped++
		return
	}
	if t.hosts == nil {
		t.hosts, t.ranks = map[int]string{}, map[string][]int{}
	}
	key := strings.Clone(Short(host))
	at, _ := slices.BinarySearch(t.ranks[key], rank)
	t.hosts[rank], t.ranks[key] = key, slices.Insert(t.ranks[key], at, rank)
}

// Name returns the name of an address or a GUID, or "". A GID also goes by
// the name of the GUID in its lower half.
func (t *Table) Name(address string) string {
	if t == nil {
		return ""
	}
	if name := t.names[address]; name != "" {
		return name
	}
	address, _ = canonical(address)
	if name := t.names[address]; name != "" {
		return name
	}
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		return t.names[guid(binary.BigEndian.Uint64(ip.AsSlice()[8:]))]
	}
	return ""
}

// Addresses returns the addresses of a name, an alias, a name's first part or
// a rank ("rank3"). A GUID comes as its GID under the default subnet prefix.
func (t *Table) Addresses(name string) []string {
	if t == nil {
		return nil
	}
	name = strings.ToLower(strings.TrimSpace(name))
	found := t.addresses[name]
	if rank, ok := parseRank(name); ok && found == nil {
		found = t.addresses[t.hosts[rank]]
	}
	if found == nil {
		// "gpu7.example.org" is the table's "gpu7", and never its "gpu7.example.com".
		found = slices.DeleteFunc(slices.Clone(t.addresses[Short(name)]), func(a string) bool { return strings.Contains(t.names[a], ".") })
	}
	var addresses []string
	for _, address := range found {
		if n, ok := parseGUID(address); ok {
			gid := [16]byte{0xfe, 0x80}
			binary.BigEndian.PutUint64(gid[8:], n)
			address = netip.AddrFrom16(gid).String()
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// Ranks returns the ranks that a host runs, in order.
func (t *Table) Ranks(host string) []int {
	if t == nil {
		return nil
	}
	return slices.Clone(t.ranks[Short(host)])
}

// Ranks words some ranks, which are in order: "rank 3", "ranks 8-15" or "rank 3 and 7 more".
func Ranks(ranks []int) string {
	switch n := len(ranks); {
	case n == 0:
		return ""
	case n == 1:
		return fmt.Sprint("rank ", ranks[0])
	case ranks[n-1]-ranks[0] == n-1:
		return fmt.Sprintf("ranks %d-%d", ranks[0], ranks[n-1])
	default:
		return fmt.Sprintf("rank %d and %d more", ranks[0], n-1)
	}
}

// Matches reports whether what a user typed means the host with that name and those ranks.
func Matches(typed, name string, ranks []int) bool {
	if rank, ok := parseRank(typed); ok && slices.Contains(ranks, rank) {
		return true
	}
	// "gpu7.example.org" is "gpu7", and never "gpu7.example.com".
	bothQualified := strings.ContainsAny(typed, ". ") && strings.ContainsAny(name, ". ")
	return strings.EqualFold(typed, name) || !bothQualified && Short(typed) == Short(name)
}

func parseRank(s string) (int, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(s), "rank")
	rank, err := strconv.Atoi(strings.TrimSpace(digits))
	return rank, ok && err == nil
}

// Short folds a name and cuts off its domain or, in a node description such as
// "gpu7 mlx5_0", its device.
func Short(name string) string {
	if i := strings.IndexAny(name, ". "); i > 0 {
		name = name[:i]
	}
	return strings.ToLower(name)
}

func canonical(address string) (string, bool) {
	if ip, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil {
		return ip.WithZone("").Unmap().String(), true
	}
	if n, ok := parseGUID(address); ok {
		return guid(n), true
	}
	digits, ok := strings.CutPrefix(strings.ToLower(address), "lid ")
	lid, err := strconv.ParseUint(digits, 10, 16)
	return fmt.Sprint("LID ", lid), ok && err == nil
}

// parseGUID takes "0x2c903000e0b72", and "0002:c903:000e:0b72" as sysfs has it.
func parseGUID(s string) (uint64, bool) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(s), "0x")
	digits = strings.ReplaceAll(digits, ":", "")
	n, err := strconv.ParseUint(digits, 16, 64)
	return n, err == nil && (prefixed || len(digits) == 16)
}

func guid(n uint64) string { return fmt.Sprintf("0x%016x", n) }

// OfNode returns what in a NodeDescription names the node. The firmware's own does not. A managed Mellanox switch
// says "MF0;NAME:MODEL/U1", and a module of a director, "MF0;NAME:MODEL/L03/U1", keeps its place.
func OfNode(name string) string {
	if strings.HasSuffix(strings.ToLower(name), "mellanox technologies") {
		return ""
	}
	kind, rest, _ := strings.Cut(name, ";")
	host, model, _ := strings.Cut(rest, ":")
	switch _, place, placed := strings.Cut(model, "/"); {
	case !strings.EqualFold(kind, "MF0") || !placed || host == "":
		return name
	case strings.EqualFold(place, "U1"):
		return host
	default:
		return host + "/" + place
	}
}
