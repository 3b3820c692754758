package check

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
)

// doubt lists what else would fit a case, and says for each unknown why the capture cannot tell, and what would.
func doubt(c *Case, best hearing, open []hearing, t *Text) {
	var favoured, others []Candidate
	unknowns := slices.Clone(best.Needs)
	for _, h := range open {
		if h.Check == best.Check || h.Guess == nil {
			continue
		}
		cause, why := h.Guess(c)
		if unknowns = append(unknowns, h.Sign); h.Favoured || h.Sign.Holds() {
			favoured = append(favoured, Candidate{h.Name, cause, why})
		} else {
			others = append(others, Candidate{h.Name, cause, why})
		}
	}
	t.Candidates = slices.Concat(favoured, t.Candidates, others)

	told := map[evidence.Reason]bool{}
	for i, f := range unknowns {
		// Of the candidates' doubts, only the one that the user can settle is worth a word.
		if f.Truth == evidence.Unknown && !told[f.Why] && (i < len(best.Needs) || f.Why == evidence.Elsewhere) {
			told[f.Why] = true
			sayWhy(c, f.Why, t)
		}
	}
}

func sayWhy(c *Case, why evidence.Reason, t *Text) {
	switch why {
	case evidence.Elsewhere:
		askOtherEnd(c, t)
	case evidence.LateStart:
		t.note("the capture began after the connection, so it does not show what worked before")
	case evidence.EarlyEnd:
		if c.Outcome != evidence.Failed && !c.Close().Seen() {
			t.note("the capture ends before the wait does, and a later retry may yet get through")
		}
	case evidence.Missed:
		t.note("the sniffer missed packets, and one that would explain this may be among them")
	case evidence.Truncated:
		t.note("the capture cut packets short, and what would explain this may be in the part that is missing")
	case evidence.OneWay:
		t.note("a capture that this rests on shows only one direction, or only the CM's packets")
	case evidence.Guessed:
		t.note("several QPs were at this PSN, so the request shown may be that of another")
	case evidence.TooFew:
		t.note("it happened so seldom that one packet missed by the sniffer would change the answer")
	case evidence.Unplaced:
		t.note("this takes one of the captures to be at %v; their packets do not show where they were taken", c.Receiver())
	}
}

// askOtherEnd asks for a second capture or, if there is one, says why it does not help.
func askOtherEnd(c *Case, t *Text) {
	if !c.Accompanied() {
		step := fmt.Sprintf("capture at both %v and %v, and give both files: that shows which packets arrive", c.Sender(), c.Receiver())
		if c.Outcome == evidence.Recovered {
			t.Next = append(t.Next, step)
		} else {
			t.Next = slices.Insert(t.Next, 0, step)
		}
		return
	}
	if c.Outcome == evidence.Recovered {
		return
	}
	const nothing = ", so it says nothing about whether these packets arrive"
	switch blindness, by := c.Blindness(); blindness {
	case evidence.NoSharedPath:
		t.note("no capture from another place holds a packet between %v and %v, so none says whether these arrive", c.Sender(), c.Receiver())
	case evidence.EndsBefore:
		t.note("the capture near %v has its last packet %s before the retries begin"+nothing, c.Receiver(), lasted(by))
		t.note("a dead link would end it there too; other traffic, such as a ping to a third host, would show that it goes on")
	case evidence.StartsAfter:
		t.note("the capture near %v begins %s after the last retry"+nothing, c.Receiver(), lasted(by))
	case evidence.ShowsNone:
		t.note("the capture near %v shows no %s from %v at any time, and perhaps cannot"+nothing, c.Receiver(), byTransport(c, "RDMA", "TCP"), c.Sender())
	case evidence.CoversFew:
		t.note("the capture near %v covers too few of the retries"+nothing, c.Receiver())
	default:
		return
	}
	t.Next = slices.Insert(t.Next, 0, "capture again at both ends, with sniffers that show RDMA, from before the fault until the sender gives up")
}
