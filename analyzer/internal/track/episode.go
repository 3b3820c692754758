package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Trouble is whatever was out of the ordinary about one side's requests.
type Trouble struct {
	Resent uint64
	// Tallies sum up the episodes that ended, by kind.
	Tallies [episodeKinds]Tally
	// Open is the episode under way, if any.
	Open *Episode
	// Timeouts are the silences before a resend, and RNRWaits the pauses after an RNR NAK.
	Timeouts, RNRWaits record.Spread

	// Missed packets left a gap that was never filled and that drew no resend.
	Missed record.Counted
	// Late packets filled a gap without being sent twice.
	Late   record.Counted
	Marked record.Counted // ECN CE or FECN
	// Pending is the oldest request that asked for an answer and has none yet.
	Pending Sample
	// Unacknowledged is the bytes, by verb, of the requests that have no answer yet.
	Unacknowledged [verbs]uint64
	// Reused is a request with a PSN that an earlier READ, ReusedFrom, had taken.
	Reused, ReusedFrom Sample

	Heard
}

// Heard is what the responder said besides ACKs. It is recorded on the flow
// that carried it, so that it holds whichever requester that flow belongs to.
type Heard struct {
	SequenceNAKs, RNRNAKs, CNPs record.Counted
	// FirstNAK and FirstRNR matter where the requests themselves were not captured.
	FirstNAK, FirstRNR Sample
	Refusal            *Refusal
	Stray              Stray
}

// costly reports whether anything failed or cost time.
func (t *Trouble) costly() bool {
	for i := range t.Tallies {
		if t.Tallies[i].Count > 0 {
			return true
		}
	}
	return t.Open != nil || t.Refusal != nil || t.Stray.Repeats > 0 || t.Reused.Seen()
}

// Stray is a run of identical ACKs for a PSN that the requester had not sent.
type Stray struct {
	First, Last Sample
	// Request and LastRequest are the newest requests at those two moments.
	Request, LastRequest Sample
	// Repeats counts those after the first, each of which followed a further request.
	Repeats int
}

// Refusal is a NAK that ends the connection, with what bears on its cause.
type Refusal struct {
	NAK Sample
	// Request is the refused packet, and Start the first of its message. Either may not have been seen.
	Request, Start Sample
	// Accepted says which verbs had worked.
	Accepted [verbs]bool
	// Key is the history of the request's R_Key, and OtherKey that of another that worked.
	Key, OtherKey KeyUse
	// KeysForgotten is set if the history no longer reaches back to the first request.
	KeysForgotten bool
}

// EpisodeKind is the way in which progress was held up.
type EpisodeKind uint8

// The kinds of episode.
const (
	NotReady    EpisodeKind = iota // RNR NAKs
	Gap                            // a sequence NAK and the resend that it asked for
	Timeout                        // a resend after silence
	Repeat                         // a resend of what was already answered at this vantage point
	Needless                       // a resend after silence, though the original was answered too
	Overtaken                      // a gap whose missing packet arrived after all
	Corrupt                        // a resend of a packet with a bad ICRC
	Paused                         // silence under pause frames
	OutOfCredit                    // silence until the responder granted a credit
	episodeKinds
)

// Episode is one stretch of time in which a requester could not get past one PSN.
type Episode struct {
	PSN        ib.PSN
	Start, End int64

	// Original is the first copy, if it was seen.
	Original Sample
	// NAK and LastNAK are sequence or RNR NAKs; once there is an RNR NAK, only those.
	NAK, LastNAK Sample
	// Resend and LastResend began the first and the latest round of resending.
	Resend, LastResend Sample
	// Answer ended the episode or, with AckedBefore, is the latest that the requester ignored.
	Answer Sample
	// Witness is what decides the kind: the second answer, the overtaken packet, the pause frame.
	Witness Sample

	NAKs, RNRs int
	// Rounds counts the times that the requester went back, and Resent the packets.
	Rounds, Resent int
	// Gaps are the silences before those rounds that no NAK had asked for.
	Gaps record.Spread
	// Unanswered counts the rounds since the responder last said anything.
	Unanswered int
	// BadCopies counts the original and the rounds' first packets with a bad ICRC.
	BadCopies int

	// Absent is set while the packet at PSN has never been seen.
	Absent bool
	// AckedBefore is set if this vantage point saw the PSN acknowledged before it was resent.
	AckedBefore bool
	// Incomplete is set if part of a READ's response was missing.
	Incomplete bool
	// Progressed is set if new requests followed the latest round.
	Progressed bool

	high     ib.PSN      // the first PSN not yet sent at the latest round
	holeEnd  ib.PSN      // the PSNs from PSN to here were missing when the NAK came; else equal to PSN
	answers  int         // answers for PSNs below high
	copies   int         // requests since it began that were not new, each of which may have drawn one
	verdict  EpisodeKind // holds if decided is set
	decided  bool
	sequel   bool // merely the tail of the episode before
	inferred bool // ended by the requester moving on, not by an answer
	asked    bool // a NAK awaits its resend
	passed   bool // a resend went past the hole
}

// Kind classifies the episode by what has been seen so far.
func (e *Episode) Kind() EpisodeKind {
	switch {
	case e.RNRs > 0:
		return NotReady
	case e.decided:
		return e.verdict
	case e.Original.BadICRC() && !e.AckedBefore && e.Rounds > 0 && !e.LastResend.BadICRC():
		return Corrupt
	case e.NAKs > 0 || e.Incomplete:
		return Gap
	case e.AckedBefore:
		return Repeat
	case e.answers > e.copies && e.Gaps.Max >= ib.Timeout(1).Duration(): // no timer is shorter
		return Needless
	}
	return Timeout
}

func (e *Episode) decide(kind EpisodeKind, witness Sample) {
	e.verdict, e.decided, e.Witness = kind, true, witness
}

// Cost is how long progress was held up.
func (e *Episode) Cost() time.Duration { return time.Duration(max(0, e.End-e.Start)) }

// Tally sums up the episodes of one kind.
type Tally struct {
	Count, Resent int
	// Cost is all their time. Timeouts counts those that waited for a timeout, and TimedOut is their part of it.
	Timeouts       int
	Cost, TimedOut time.Duration
	MostRounds     int
	First, Worst   *Episode
}

// Add takes in an episode, which must not change afterwards.
func (t *Tally) Add(e *Episode) {
	t.Resent += e.Resent
	t.Cost += e.Cost()
	if e.Gaps.Count > 0 {
		t.TimedOut += e.Cost()
	}
	t.MostRounds = max(t.MostRounds, e.Rounds)
	if t.First == nil {
		t.First, t.Worst = e, e
	} else if e.sequel {
		return
	}
	t.Count++
	if e.Gaps.Count > 0 {
		t.Timeouts++
	}
	if e.Cost() > t.Worst.Cost() {
		t.Worst = e
	}
}
