// Package evidence turns records into cases, and answers questions about them with yes, no or unknown.
//
// A packet that was seen is a fact, and so is what a host did: an ACK proves that the request
// arrived, and a retry that no response did in time. Absence is a fact only where coverage is
// whole. So taking frames away can only make a fact unknown, and a second capture can only settle one.
package evidence

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// Truth is the answer to a question.
type Truth uint8

// The answers. They are ordered, so that "and" is the least and "or" the greatest.
const (
	No Truth = iota
	Unknown
	Yes
)

// Reason is why the captures cannot answer.
type Reason uint8

// The reasons.
const (
	NotOnWire Reason = iota // no packet anywhere would tell
	Elsewhere               // it takes a capture at the other end
	LateStart               // the capture began after the connection
	EarlyEnd                // the capture ended first
	Missed                  // the sniffer lost packets
	Truncated               // it cut them short
	OneWay                  // it shows one direction only
	Guessed                 // several QPs fit the responses
	Untried                 // the hosts sent nothing that would tell
	TooFew                  // one missed packet would change the answer
	Unplaced                // nothing shows which capture is at which end
)

// Fact is an answer with its ground.
type Fact struct {
	Truth Truth
	// Why holds if the answer is Unknown.
	Why Reason
	// Witness is the packet that shows it, if there is a single one.
	Witness record.Event
}

// Is returns the fact that the packets show outright.
func Is(b bool) Fact {
	if b {
		return Fact{Truth: Yes}
	}
	return Fact{}
}

// Unsure returns the fact that cannot be told, for a reason.
func Unsure(why Reason) Fact { return Fact{Truth: Unknown, Why: why} }

// Proven returns Yes if b holds. If it does not, nothing is known.
func Proven(b bool, why Reason) Fact { return Any(Is(b), Unsure(why)) }

// shownBy returns Yes if the packet was seen, and else No.
func shownBy(e record.Event) Fact {
	f := Is(e.Seen())
	f.Witness = e
	return f
}

func event(at record.Moment, name string) record.Event { return record.Event{Moment: at, Name: name} }

// Holds reports whether the answer is Yes.
func (f Fact) Holds() bool { return f.Truth == Yes }

// Not returns the opposite.
func (f Fact) Not() Fact {
	f.Truth = Yes - f.Truth
	return f
}

// All returns the first of the least certain facts.
func All(first Fact, rest ...Fact) Fact {
	for _, f := range rest {
		if f.Truth < first.Truth {
			first = f
		}
	}
	return first
}

// Any returns the first of the most certain facts.
func Any(first Fact, rest ...Fact) Fact {
	for _, f := range rest {
		if f.Truth > first.Truth {
			first = f
		}
	}
	return first
}
