package applog

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
)

// values is what the fields of one line said.
type values struct {
	Error
	name       string // of the node with the GUID
	pid, ranks int
	task       int // a launcher's number for the process, plus one
}

// A field is a value in a line that is in lower case.
type field struct {
	// span returns the length of the value at the start of s; 0 if there is none.
	span func(s string) int
	keep func(v *values, s string)
}

const maxQP = 1<<24 - 1

var fields = map[string]*field{
	"n":         number(func(*values, int) {}),
	"status":    number(func(v *values, n int) { v.Status = status.Completion(n) }),
	"event":     number(func(v *values, n int) { v.Status = status.Event(n) }),
	"syndrome":  number(func(v *values, n int) { v.Status = mlx5Syndromes[n] }),
	"vendor":    number(func(v *values, n int) { v.Vendor = n }),
	"reason":    number(func(v *values, n int) { v.Reason = n }),
	"qp":        number(func(v *values, n int) { v.Local.QP = uint32(n & maxQP) }),
	"rqp":       number(func(v *values, n int) { v.Remote.QP = uint32(n & maxQP) }),
	"port":      number(func(v *values, n int) { v.Remote.Port = uint16(n) }),
	"pid":       number(func(v *values, n int) { v.pid = n }),
	"ranks":     number(func(v *values, n int) { v.ranks = n }),
	"task":      number(func(v *values, n int) { v.task = n + 1 }),
	"rank":      number(keepRank),
	"lid":       number(keepLID),
	"hexvendor": {hexBytes.length, keepHexVendor},

	"local":  address(func(v *values, a string) { v.Local.Address = a }),
	"remote": address(func(v *values, a string) { v.Remote.Address = a }),
	"peer":   address(func(v *values, a string) { v.Peer = a }),

	"word":     {hostBytes.length, func(*values, string) {}},
	"anyhost":  {hostBytes.length, func(v *values, s string) { v.Host = s }},
	"host":     {hostLength, func(v *values, s string) { v.Host = s }},
	"peername": {hostBytes.length, func(v *values, s string) { v.Peer = s }},
	"device":   {hostBytes.length, func(v *values, s string) { v.Device = s }},
	"route":    {setOf("0123456789,").length, func(v *values, s string) { v.Route = strings.TrimRight(s, ",") }},
	"guid":     {hexBytes.length, keepGUID},
	"name":     {nameLength, keepName},
}

type byteSet [256]bool

func setOf(members string) *byteSet {
	set := new(byteSet)
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// length counts the members of the set with which s starts.
func (set *byteSet) length(s string) (n int) {
	for n < len(s) && set[s[n]] {
		n++
	}
	return n
}

var (
	digits       = setOf("0123456789")
	hexBytes     = setOf("0123456789abcdefx")
	addressBytes = setOf("0123456789abcdef.:")
	hostBytes    = setOf("0123456789abcdefghijklmnopqrstuvwxyz.-_")
)

// number reads what %d and 0x%x print.
func number(keep func(*values, int)) *field {
	span := func(s string) int {
		switch {
		case strings.HasPrefix(s, "0x"):
			return hexBytes.length(s)
		case hasShape(s, "-0"):
			return 1 + digits.length(s[1:])
		}
		return digits.length(s)
	}
	return &field{span, func(v *values, s string) {
		base := 10
		if strings.HasPrefix(s, "0x") {
			s, base = s[2:], 16
		}
		if n, err := strconv.ParseInt(s, base, 32); err == nil {
			keep(v, int(n))
		}
	}}
}

// address reads an IP address or a GID, and leaves a port or a full stop after it.
func address(keep func(*values, string)) *field {
	span := func(s string) int {
		s = strings.TrimRight(s[:addressBytes.length(s)], ".")
		if dot, colon := strings.IndexByte(s, '.'), strings.LastIndexByte(s, ':'); dot >= 0 && colon > dot {
			return colon
		}
		return len(s)
	}
	return &field{span, func(v *values, s string) {
		if ip, err := netip.ParseAddr(s); err == nil && !ip.Unmap().IsUnspecified() {
			keep(v, ip.Unmap().String())
		}
	}}
}

// hostLength tells a host from a time, and from a source file with its line.
func hostLength(s string) int {
	s = s[:hostBytes.length(s)]
	if s == "" || s[0] < 'a' || slices.Contains([]string{".c", ".cc", ".cpp", ".cu", ".h", ".py"}, path.Ext(s)) {
		return 0
	}
	return len(s)
}

// nameLength measures a node's description, which ends with its bracket or the line.
func nameLength(s string) int {
	name, _, _ := strings.Cut(s, ")")
	return len(name)
}

// keepName takes the name from the description as it was written. Lower case moves no byte.
func keepName(v *values, s string) {
	for i := len(v.Text) - len(s); i >= 0; i-- {
		if written := v.Text[i : i+len(s)]; strings.EqualFold(written, s) {
			v.name = names.OfNode(written)
			return
		}
	}
}

// keepRank prefers the first, since a group's rank follows the job's.
func keepRank(v *values, n int) {
	if v.Rank < 0 && n >= 0 {
		v.Rank = n
	}
}

func keepLID(v *values, n int) {
	if n > 0 { // RoCE has none
		v.Remote.Address = "LID " + strconv.Itoa(n)
	}
}

func keepGUID(v *values, s string) {
	if n, err := strconv.ParseUint(strings.TrimPrefix(s, "0x"), 16, 64); err == nil {
		v.GUID = fmt.Sprintf("0x%016x", n)
	}
}

func keepHexVendor(v *values, s string) {
	if n, err := strconv.ParseUint(strings.TrimPrefix(s, "0x"), 16, 31); err == nil {
		v.Vendor = int(n)
	}
}
