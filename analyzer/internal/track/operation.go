package track

import "github.com/ibdump-analyze/ibdump-analyze/layers/bth"

// Verb is the kind of work request that a packet belongs to.
type Verb uint8

// The verbs. FLUSH and ATOMIC WRITE count as atomics, whose resources they use.
const (
	Send Verb = iota
	Write
	Read
	Atomic
	verbs
)

func (v Verb) String() string { return [...]string{"SEND", "WRITE", "READ", "ATOMIC"}[v] }

// Traits are what tracking needs to know about a request's operation.
type Traits struct {
	Verb   Verb
	Starts bool // the first packet of its message
	Ends   bool // the last
	// Receive is set on the packet that takes a posted receive at the responder.
	Receive     bool
	Invalidates bool
}

var traits = [32]Traits{
	bth.SendFirst:          {Verb: Send, Starts: true, Receive: true},
	bth.SendMiddle:         {Verb: Send},
	bth.SendLast:           {Verb: Send, Ends: true},
	bth.SendLastImm:        {Verb: Send, Ends: true},
	bth.SendLastInvalidate: {Verb: Send, Ends: true, Invalidates: true},
	bth.SendOnly:           {Verb: Send, Starts: true, Ends: true, Receive: true},
	bth.SendOnlyImm:        {Verb: Send, Starts: true, Ends: true, Receive: true},
	bth.SendOnlyInvalidate: {Verb: Send, Starts: true, Ends: true, Receive: true, Invalidates: true},
	bth.WriteFirst:         {Verb: Write, Starts: true},
	bth.WriteMiddle:        {Verb: Write},
	bth.WriteLast:          {Verb: Write, Ends: true},
	bth.WriteLastImm:       {Verb: Write, Ends: true, Receive: true},
	bth.WriteOnly:          {Verb: Write, Starts: true, Ends: true},
	bth.WriteOnlyImm:       {Verb: Write, Starts: true, Ends: true, Receive: true},
	bth.ReadRequest:        {Verb: Read, Starts: true, Ends: true},
	bth.CompareSwap:        {Verb: Atomic, Starts: true, Ends: true},
	bth.FetchAdd:           {Verb: Atomic, Starts: true, Ends: true},
	bth.Flush:              {Verb: Atomic, Starts: true, Ends: true},
	bth.AtomicWrite:        {Verb: Atomic, Starts: true, Ends: true},
}

// Traits describes a request.
func (s *Sample) Traits() Traits { return traits[s.Operation()&31] }

// IsRead reports whether the packet is a READ request.
func (s *Sample) IsRead() bool { return s.Operation() == bth.ReadRequest }

// bytes returns the payload that a request moves, in either direction.
func (s *Sample) bytes() uint64 {
	if s.Traits().usesReadDepth() {
		return uint64(s.Length)
	}
	return uint64(s.Payload)
}

// passedOverBy reports whether an answer that acknowledges the request is not the response that it needs.
func (s *Sample) passedOverBy(answer *Sample) bool {
	if s.IsRead() {
		return !isReadData(answer.Operation())
	}
	return s.Traits().Verb == Atomic && (answer.PSN != s.PSN || answer.isACK())
}

func (s *Sample) isACK() bool { return s.Operation() == bth.Acknowledge && s.Syndrome.IsACK() }

// usesReadDepth reports whether the request takes one of the responder's READ and atomic slots.
func (t Traits) usesReadDepth() bool { return t.Verb >= Read }

// isReadData reports whether op carries what a READ asked for.
func isReadData(op bth.Operation) bool {
	return op >= bth.ReadResponseFirst && op <= bth.ReadResponseOnly
}

// continuesRead reports whether more responses to the same READ must follow.
func continuesRead(op bth.Operation) bool {
	return op == bth.ReadResponseFirst || op == bth.ReadResponseMiddle
}

// followsReadData reports whether other responses to the same READ came before.
func followsReadData(op bth.Operation) bool {
	return op == bth.ReadResponseMiddle || op == bth.ReadResponseLast
}

// The range of path MTUs.
const (
	smallestMTU = 256
	largestMTU  = 4096
)

// isMTU reports whether a payload has the size of a path MTU, as First and Middle packets must.
func isMTU(payload uint32) bool {
	return payload >= smallestMTU && payload <= largestMTU && payload&(payload-1) == 0
}

// readSpan returns how many PSNs a READ takes. The bound keeps a wild length
// within half the PSN space, as the protocol's 2 GiB limit does.
func readSpan(length uint32, mtu uint16) int {
	return int(min(max(1, (uint64(length)+uint64(mtu)-1)/uint64(mtu)), 1<<23-1))
}
