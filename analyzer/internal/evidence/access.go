package evidence

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// AccessFault is what was wrong with an access to memory.
type AccessFault uint8

// The faults.
const (
	Unexplained  AccessFault = iota
	UnknownKey               // it was not seen to work for this
	OutOfBounds              // or outside the range that has worked
	NoRights                 // for this verb
	Invalidated              // by a SEND
	Deregistered             // it worked for just this before
	ReadSink                 // the buffer that an iWARP READ fills
)

// Access is a denied access, with the history of its R_Key or STag.
type Access struct {
	Fault AccessFault
	// Plain is set unless the fault is only inferred from the history. WholeHistory is set if that is all there is.
	Plain, WholeHistory bool
	Verb                record.Verb
	Key                 uint32
	// Worked is the key's latest accepted use, OtherWorked that of another key, and Invalidated the SEND that withdrew it.
	Worked, OtherWorked, Invalidated record.Event
	// Low and High bound the addresses that were accepted.
	Low, High uint64
}

// DeniedAccess returns the access that the receiver denied, or nil.
func (c *Case) DeniedAccess() *Access {
	if t := c.Terminate(); t != nil && t.Readable && t.Cause.Protection() {
		return terminatedAccess(t)
	}
	nak := c.FatalNAK(bth.NAKRemoteAccess)
	if nak == nil {
		return nil
	}
	asked, key := &nak.Start, &nak.Key
	a := &Access{
		Plain: true, WholeHistory: !nak.KeysForgotten && c.SawStart().Holds() && c.Whole().Holds(),
		Verb: asked.Traits().Verb, Key: asked.Key, Low: key.Low, High: key.High,
		Worked: key.Last.Event(c.Role), OtherWorked: nak.OtherKey.Last.Event(c.Role), Invalidated: key.Invalidated.Event(c.Role),
	}
	switch {
	case !asked.Seen() || a.Verb == record.Send || asked.Length == 0:
	case key.Invalidated.Seen():
		a.Fault = Invalidated
	case key.Uses == 0:
		a.Fault = UnknownKey
	case asked.Address < key.Low || asked.Address+uint64(asked.Length) > key.High:
		a.Fault, a.Plain = OutOfBounds, false
	case !key.Verbs[a.Verb]:
		a.Fault = NoRights
	default:
		a.Fault = Deregistered
	}
	return a
}

// terminatedAccess lets a Terminate's code say what it can, and the STag's history the rest.
func terminatedAccess(t *record.Termination) *Access {
	message := &t.Offending
	if !message.Seen() {
		message = &record.Message{Header: t.Offender}
	}
	stag, _, _, known := message.Access()
	a := &Access{
		Plain: true, Verb: record.Read, Key: stag, Low: t.Low, High: t.High,
		Worked: t.Worked.Event, OtherWorked: t.OtherWorked.Event, Invalidated: t.Invalidated.Event,
	}
	switch t.Offender.Opcode {
	case iwarp.Write:
		a.Verb = record.Write
	case iwarp.AtomicRequest:
		a.Verb = record.Atomic
	}
	switch {
	case t.Offender.Opcode == iwarp.ReadResponse:
		a.Fault = ReadSink
	case t.Cause == iwarp.SourceOutOfBounds || t.Cause == iwarp.TaggedOutOfBounds:
		a.Fault = OutOfBounds
	case t.Cause == iwarp.AccessDenied:
		a.Fault = NoRights
	case !known || t.Cause != iwarp.SourceInvalidSTag && t.Cause != iwarp.TaggedInvalidSTag:
	case t.Invalidated.Seen():
		a.Fault = Invalidated
	case t.Worked.Seen() && t.Worked.Header.Opcode == t.Offender.Opcode:
		a.Fault, a.Plain = Deregistered, false
	default:
		a.Fault = UnknownKey // siw gives this code for missing rights too
	}
	return a
}
