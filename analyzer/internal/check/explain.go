package check

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// hearing is a check with its claim on one case.
type hearing struct {
	*Check
	Claim
	// truth is that of the least certain of its facts.
	truth evidence.Truth
}

// standing is how good an explanation the check is: 0 for none.
func (h *hearing) standing() int {
	switch {
	case h.truth == evidence.No || !h.Sign.Holds():
		return 0
	case h.Fallback:
		return 1
	case h.truth == evidence.Unknown:
		return 2
	}
	return 3
}

// byTopic lists the checks that are asked about each topic.
var byTopic = sync.OnceValue(func() (lists [32][]*Check) {
	for bit := range lists {
		lists[bit] = slices.DeleteFunc(slices.Clone(All), func(k *Check) bool { return k.On&(1<<bit) == 0 })
	}
	return lists
})

// appendFindings adds what the checks say of a case. A wait or a refusal gets the best explanation,
// with the checks that are not excluded as its candidates. On anything else, each check speaks for itself.
func appendFindings(found []*Finding, c *Case) []*Finding {
	var open []hearing
	for _, k := range byTopic()[bits.TrailingZeros32(uint32(c.Topic))] {
		claim := k.Test(c)
		if claim.Sign.Truth == evidence.No {
			continue
		}
		switch h := (hearing{k, claim, evidence.All(claim.Sign, claim.Needs...).Truth}); {
		case h.truth == evidence.No:
		case c.Outcome != evidence.Uneventful:
			open = append(open, h)
		case h.standing() > 0:
			found = append(found, findingOf(c, h, nil))
		}
	}
	if len(open) == 0 {
		return found
	}
	if best := slices.MaxFunc(open, func(a, b hearing) int { return a.standing() - b.standing() }); best.standing() > 0 {
		found = append(found, findingOf(c, best, open))
	}
	return found
}

func findingOf(c *Case, h hearing, open []hearing) *Finding {
	f := &Finding{
		Check: h.Check, Outcome: c.Outcome, Severity: min(severityOf(c), cmp.Or(h.AtMost, Error)),
		Likely: h.truth != evidence.Yes, Location: Location{From: c.Sender(), To: c.Receiver()},
	}
	if c.Connection != nil {
		f.Location.port = c.Sides[record.Server].Port
	}
	if _, drop := c.SwitchDrop(); drop.Count > 0 {
		suspectSwitch(drop, &f.Text)
		f.note("%s", dropped(drop))
	}
	if !sayBreach(c, &f.Text) {
		h.Say(c, &f.Text)
	}
	citeCase(c, &f.Text)
	if f.Likely || h.Fallback {
		doubt(c, h, open, &f.Text)
	}
	if f.Severity > Note {
		f.Symptom = symptomOf(c)
		citeOtherEnd(c, &f.Text)
	}
	if f.Occurrences = cmp.Or(f.count, c.Tally.Count, 1); h.Check != &ackTimeoutTooShort {
		f.Cost = c.Tally.Cost // a late response would have taken as long without the retries
	}
	switch {
	case c.Tally.Count > 0:
		f.Time, f.End = c.OnReportClock(c.Tally.First.Start), c.OnReportClock(c.Tally.End)
	case len(f.Evidence) > 0:
		f.Time = c.TimeOf(f.Evidence[0].Moment)
	}
	return f
}

func severityOf(c *Case) Severity {
	switch s := c.Stall; {
	case c.Outcome >= evidence.Stalled:
		return Error
	case c.Outcome == evidence.Recovered, c.Outcome == evidence.CutShort && (s.Retries+s.Signals > 0 || s.Layer == record.Command):
		return Warning
	}
	return Note
}
