package rc

import (
	"cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// stall is a record.Stall while packets may still change it. Fields of the same name mean the same.
type stall struct {
	PSN        ib.PSN
	Start, End int64

	First, Signal, LastSignal, Retry, LastRetry, Response, Witness record.Sample

	NAKs, RNRs, Retries, Retransmitted, Unanswered int
	Intervals                                      record.Spread
	Largest                                        uint16

	Missing, Answered, Incomplete, WentOn, ContinuesPrevious bool

	high   ib.PSN // the first PSN not yet sent at the latest retry
	gapEnd ib.PSN // the PSNs from PSN to here were missing when the NAK came; else equal to PSN
	// responses counts those for PSNs below high. Each of the copies of such PSNs
	// may have drawn one, and the asking ones among them must have.
	responses, copies, asking int
	// lastResponse is the time of the latest of those responses.
	lastResponse int64
	badCopies    int         // among the first copy and those that began retries
	decision     record.Sign // holds if decided is set
	decided      bool
	inferred     bool // it only seems to have ended: the requester moved on, or a response came after a gap
	asked        bool // a NAK awaits its retry
	doubted      bool // its responses may have gone to another flow, so that counting them proves nothing
	passed       bool // a retransmission went past the gap
}

// sign classifies the stall by what has been seen so far.
func (e *stall) sign() record.Sign {
	switch {
	case e.RNRs > 0:
		return record.RNR
	case e.decided && (!e.doubted || e.decision != record.OutOfOrder):
		return e.decision
	case e.First.BadICRC() && !e.Answered && e.Retries > 0 && !e.LastRetry.BadICRC():
		return record.Corrupt
	case e.NAKs > 0 || e.Incomplete:
		return record.SequenceError
	case e.Answered:
		return record.DuplicateRequest
	case !e.doubted && e.firstCopyAnswered():
		return record.SpuriousTimeout
	}
	return record.Timeout
}

// firstCopyAnswered reports whether there are more responses than the retransmissions account for.
// Soft-RoCE acknowledges every duplicate, in one burst. Adapters acknowledge only those that ask,
// so there the sign is that the responses are as far apart as the copies were.
func (e *stall) firstCopyAnswered() bool {
	spreadOut := e.Response.Seen() && 2*(e.lastResponse-e.Response.Time) >= e.LastRetry.Time-e.Start
	return e.Intervals.Max >= shortestTimer && (e.responses > e.copies || e.responses > e.asking && spreadOut)
}

// shortestTimer is that of timeout code 1.
var shortestTimer = ib.Timeout(1).Duration()

// retarget makes the stall that of an earlier request, whose retries the capture had missed. Its first copy may be nil.
func (e *stall) retarget(psn ib.PSN, first *record.Sample) {
	if e.gapEnd == e.PSN {
		e.gapEnd = psn
	}
	e.PSN, e.First = psn, *cmp.Or(first, new(record.Sample))
}

func (e *stall) decide(sign record.Sign, witness record.Sample) {
	e.decision, e.decided, e.Witness = sign, true, witness
}

// describe returns the record of the stall, given the sign of the one before it.
func (e *stall) describe(previous record.Sign) record.Stall {
	s := record.Stall{
		Sign: e.sign(), Start: e.Start, End: e.End,
		First: eventOf(&e.First), Signal: eventOf(&e.Signal), LastSignal: eventOf(&e.LastSignal),
		Retry: eventOf(&e.Retry), LastRetry: eventOf(&e.LastRetry), Response: eventOf(&e.Response), Witness: eventOf(&e.Witness),
		Signals: cmp.Or(e.RNRs, e.NAKs), Retries: e.Retries, Retransmitted: e.Retransmitted, Unanswered: e.Unanswered,
		Intervals: e.Intervals, Largest: max(e.Largest, e.First.Size),
		Gap: e.gapEnd != e.PSN, Missing: e.Missing, Answered: e.Answered, Incomplete: e.Incomplete,
		AllCorrupt: e.badCopies > 0 && e.badCopies >= e.Retries && (!e.First.Seen() || e.First.BadICRC() && e.badCopies > e.Retries),
		WentOn:     e.WentOn, ContinuesPrevious: e.ContinuesPrevious,
	}
	s.First.Sequence = uint32(e.PSN)
	if e.ContinuesPrevious && !e.decided && e.RNRs == 0 {
		s.Sign = previous
	}
	return s
}

func eventOf(s *record.Sample) record.Event {
	if !s.Seen() {
		return record.Event{}
	}
	return s.Event(record.Client)
}
