// Package rpc reads RPC-over-RDMA version 1 (RFC 8166), and the NFS in it.
package rpc

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"

// Protocol is NFS over RPC-over-RDMA.
type Protocol struct{}

var traits = ulp.Traits{Service: ulp.RPC, Key: "nfs", Title: "NFS", IDFormat: "xid 0x%08x"}

// Traits implements ulp.Protocol.
func (Protocol) Traits() *ulp.Traits { return &traits }

// The types of transport header.
const (
	rdmaMessage   = 0
	rdmaNoMessage = 1 // the RPC message travels in a chunk
	rdmaError     = 4
)

const (
	fixedLen   = 16
	smallest   = fixedLen + 4
	rpcVersion = 2
	call       = 0
	reply      = 1
)

// xdr reads a head from front to back.
type xdr struct {
	ulp.Head
	at int
}

func (x *xdr) word() uint32 {
	x.at += 4
	return x.Big32(x.at - 4)
}

// skip is bounded, so that no length wraps around.
func (x *xdr) skip(bytes uint32) { x.at += int(min(bytes, ulp.HeadLen+1)+3) &^ 3 }

func (x *xdr) skipOpaque() { x.skip(x.word()) }

// whole reports whether all that was read so far had been captured.
func (x *xdr) whole() bool { return x.Has(x.at) }

// Parse implements ulp.Protocol.
func (Protocol) Parse(h ulp.Head) (m ulp.Message, ok bool) {
	switch {
	case h.Size < smallest:
		return m, false
	case !h.Has(fixedLen):
		return ulp.Message{Kind: ulp.Unread}, true
	case h.Big32(4) != 1:
		return m, false
	}
	x := xdr{Head: h}
	xid, _, credits, kind := x.word(), x.word(), x.word(), x.word()
	switch m.ID = uint64(xid); kind {
	case rdmaError:
		m.Kind, m.Status = ulp.Response, transportError|x.word()&0xFF
		x.Header(x.at, 8) // the versions that it takes
		return m, true
	case rdmaMessage, rdmaNoMessage:
	default:
		return m, false
	}
	offersData, ok := x.chunkLists(&m)
	switch {
	case !ok:
		return m, false
	case kind == rdmaMessage && x.Has(x.at+8):
		ok = x.word() == xid && x.message(&m)
	case offersData:
		m.Kind, m.Proof = ulp.Command, ulp.Fits
	case kind == rdmaNoMessage && x.whole():
		m.Kind, m.Proof = ulp.Response, ulp.Fits
	default:
		m.Kind = ulp.Either
	}
	if m.Kind == ulp.Response {
		m.MaxOpen = credits
	}
	return m, ok
}

// chunkLists notes the first segment of two chunks, and reports whether there is a read list, which only calls have.
func (x *xdr) chunkLists(m *ulp.Message) (hasReadList, ok bool) {
	buffers, ok := m.Buffers[:0], true
	present := func() bool {
		word := x.word()
		ok = ok && word <= 1
		return word == 1
	}
	segments := func(count uint32) {
		for i := uint32(0); i < count && x.whole(); i++ {
			b := ulp.Buffer{Key: x.Key(x.at), Length: x.Big32(x.at + 4), Address: x.Big64(x.at + 8)}
			if x.at += 16; i == 0 && len(buffers) < cap(buffers) {
				buffers = append(buffers, b)
			}
		}
	}
	for present() {
		hasReadList = true
		x.word() // the position
		segments(1)
	}
	for present() {
		segments(x.word())
	}
	if present() {
		segments(x.word())
	}
	return hasReadList, ok
}

// message reads the RPC message (RFC 5531) from after its XID.
func (x *xdr) message(m *ulp.Message) bool {
	const accepted, authError = 0, 1
	switch x.word() {
	case call:
		version := x.word()
		if m.Kind, m.Proof = ulp.Command, ulp.Fits; version == rpcVersion {
			m.Proof = ulp.Certain
			x.call(m)
			return true
		}
		return !x.whole()
	case reply:
		if m.Kind, m.Proof = ulp.Response, ulp.Consistent; x.word() != accepted {
			m.Status = denied | min(x.word(), authError)
			return true
		}
		x.word() // the verifier
		x.skipOpaque()
		if status := x.word(); status != 0 {
			m.Status = notAccepted | status&0xFF
		} else if status := x.word(); status < notAccepted {
			m.Status = status // every result of NFS begins with it
		}
		return true
	}
	return false
}

func (x *xdr) call(m *ulp.Message) {
	const gss, integrity, privacy = 6, 2, 3
	program, version, procedure := x.word(), x.word(), x.word()
	if !x.whole() {
		return
	}
	service := uint32(0)
	if x.word() == gss {
		service = x.Big32(x.at + 16)
	}
	x.skipOpaque()
	x.word() // the verifier
	if x.skipOpaque(); service == integrity {
		x.skip(8) // a length and a sequence number
	}
	x.nfs(m, program, version, procedure, service != privacy)
	if service == integrity || service == privacy {
		m.Op |= wrapped
	}
}
