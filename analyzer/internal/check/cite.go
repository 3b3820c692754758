package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// citeCase adds the frames that tell a wait's story, whatever its cause. A check's own labels come first.
func citeCase(c *Case, t *Text) {
	s := c.Stall
	switch c.Topic {
	case evidence.Connection, evidence.Hosts, evidence.Capture, evidence.Collective, evidence.Datagram, evidence.Refusal:
		return
	case evidence.Rejection:
		t.cite(s.First, "asks for %s", service(c))
		t.cite(s.Witness, "accepts another attempt, %s later", lasted(s.Witness.Since(s.Response.Moment)))
		return
	}
	t.cite(s.First, "first attempt%s", history(c))
	if s.Sign == record.SequenceError {
		t.cite(s.Signal, "%s", byTransport(c, "the receiver expects this PSN next", "shows that something is missing"))
	}
	if s.Incomplete {
		t.cite(s.Witness, "comes after a gap in the responses")
	}
	t.cite(s.LastRetry, "%s", retryLabel(c))
	if !s.First.Seen() {
		t.cite(s.Retry, "sent again")
	}
	switch end := c.Close(); {
	case c.Outcome != evidence.Recovered && !end.Seen():
	case c.Outcome != evidence.Recovered:
		t.cite(end, "%v gives up or disconnects, %s after the first attempt", c.Sides[end.From].Addr, lasted(time.Duration(end.Time-s.Start)))
	case s.Answered:
		t.cite(s.Response, "the response that the sender was waiting for")
	default:
		t.cite(s.Response, "through, %s after the first attempt", lasted(s.Cost()))
	}
}

func retryLabel(c *Case) string {
	s := c.Stall
	if c.Outcome == evidence.Recovered && s.Retries == 1 {
		if s.Intervals.Count > 0 {
			return "sent again after a timeout of " + lasted(s.Intervals.Max)
		}
		return "sent again"
	}
	label := fmt.Sprintf("retry %d, %s after the first attempt", s.Retries, lasted(time.Duration(s.LastRetry.Time-s.Start)))
	if allowed, known := c.Allowed(); known && c.Outcome != evidence.Recovered && s.Sign != record.RNR {
		label += fmt.Sprintf("; the REQ allowed %d", allowed)
	}
	return label
}

// history says how far the connection had come.
func history(c *Case) string {
	if c.Stall.Layer != record.RC || c.Outcome == evidence.Recovered && c.Stall.Sign != record.RNR {
		return ""
	}
	switch r, before := c.Requests(), c.Stall.First.PSN().Sub(c.Requests().FirstPSN); {
	case !r.EverAcked() && c.SawStart().Holds() && c.Whole().Holds():
		return ", and nothing was ever acknowledged"
	case !r.EverAcked() && !c.SawStart().Holds():
		return " in this capture"
	case r.EverAcked() && before > 0:
		return ", after " + words.Count(before, "PSN") + " had been acknowledged"
	}
	return ""
}

// citeOtherEnd says which of the cited packets did not arrive, and cites the other capture if the finding does not.
func citeOtherEnd(c *Case, t *Text) {
	if !c.Accompanied() {
		return
	}
	elsewhere := slices.ContainsFunc(t.Evidence, func(e Evidence) bool { return !c.At.Holds(e.Frame) })
	for i := range t.Evidence {
		e := t.Evidence[i]
		if to, lost := c.Lost(e.Event); lost {
			t.Evidence[i].Label += "; it never reaches " + to.String()
		} else if there, to, _ := c.Arrival(e.Event); there.Seen() && !elsewhere && !c.At.Holds(there.Frame) {
			t.cite(there, "the other capture's frame %d, arriving at %v", e.Frame.Number(), to)
			elsewhere = true
		}
	}
	if !elsewhere {
		t.cite(c.LastArrival(), "the last of this connection that reaches %v", c.Receiver())
	}
}
