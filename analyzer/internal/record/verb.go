package record

import "github.com/ibdump-analyze/ibdump-analyze/layers/bth"

// Verb is the kind of work request that a packet belongs to.
type Verb uint8

// The verbs. FLUSH and ATOMIC WRITE count as atomics, whose resources they use.
const (
	Send Verb = iota
	Write
	Read
	Atomic
	Verbs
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

// UsesReadDepth reports whether the request takes one of the responder's READ and atomic slots.
func (t Traits) UsesReadDepth() bool { return t.Verb >= Read }
