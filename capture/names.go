package capture

import (
	"bytes"
	"net/netip"
	"strings"
)

// Name is an entry of a pcapng name block. Its text is untrusted.
type Name struct {
	// Address is an IP address, a GID, or a LID as in "LID 7".
	Address, Name string
}

const (
	maxNames   = 1 << 16
	maxNameLen = 253

	recordIPv4, recordIPv6 = 1, 2
	// A name block has no record for the capturing host, nor for a LID, so comments give them.
	hostComment, lidComment = "captured on ", "captured at "
)

// names takes in a name block. Its records have the form of options, and its options follow them.
func (p *pcapng) names(l *ledger, body []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add := func(address, name string) {
		if name != "" && len(name) <= maxNameLen && len(address) <= maxNameLen && len(l.names) < maxNames {
			l.names = append(l.names, Name{address, name})
		}
	}
	options := optionHeadLen
	for kind, value := range p.options(body) {
		options += optionHeadLen + padded(len(value))
		size := map[uint16]int{recordIPv4: 4, recordIPv6: 16}[kind]
		if ip, ok := netip.AddrFromSlice(value[:min(size, len(value))]); ok && len(value) > size {
			name, _, _ := bytes.Cut(value[size:], []byte{0})
			add(ip.Unmap().String(), string(name))
		}
	}
	host := ""
	for code, value := range p.options(body[min(options, len(body)):]) {
		if code != optionComment {
			continue
		}
		if name, ok := strings.CutPrefix(string(value), hostComment); ok && len(name) <= maxNameLen {
			host = name
			l.hosts.add(name)
		} else if lid, ok := strings.CutPrefix(string(value), lidComment); ok {
			add(lid, host)
		}
	}
}

const optionHeadLen = 4

// soleHost is the capturing host, unless the captures of several were merged into one file.
type soleHost struct {
	name string
	seen bool
}

func (h *soleHost) add(name string) {
	if h.seen && name != h.name {
		name = ""
	}
	h.name, h.seen = name, true
}
