// Package storage lists the protocols whose commands can be read, and tells them apart.
package storage

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/iser"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/nvme"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/rpc"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/smbdirect"
)

// Protocols has those with the plainest marks first.
var Protocols = []ulp.Protocol{rpc.Protocol{}, smbdirect.Protocol{}, iser.Protocol{}, nvme.Protocol{}}

// Of returns the protocol of a service, or nil.
func Of(s ulp.Service) ulp.Protocol {
	for _, p := range Protocols {
		if p.Traits().Service == s {
			return p
		}
	}
	return nil
}

// Named returns the protocol that has a key, or nil.
func Named(key string) ulp.Protocol {
	for _, p := range Protocols {
		if p.Traits().Key == key {
			return p
		}
	}
	return nil
}

// Guess returns the protocol that a message points to, or nil. An NVMe completion
// points to none, since any 16 bytes might be one.
func Guess(h ulp.Head) (ulp.Protocol, ulp.Message) {
	for _, p := range Protocols {
		if m, ok := p.Parse(h); ok && (m.Proof >= ulp.Consistent || m.Proof == ulp.Fits && m.Kind != ulp.Response) {
			return p, m
		}
	}
	return nil, ulp.Message{}
}
