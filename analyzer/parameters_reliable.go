package analyzer

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func (p *party) ackTimeout(row *Parameter) {
	declared, known := p.handshake.ACKTimeout(p.role)
	if known {
		row.Declared = timeout(declared)
		if row.Note = "from the REQ"; p.role == record.Client {
			row.Note = "never sent; estimated from the REQ and the REP"
		}
	}
	gaps := p.Requests.Anomalies.Timeouts
	if gaps.Count == 0 {
		return
	}
	// Resends come late and never early: a little on Soft-RoCE, and at up to twice the nominal value on hardware.
	if evidence.BacksOff(gaps) {
		row.Observed = fmt.Sprintf("%s to %s", words.Duration(gaps.Min), words.Duration(gaps.Max))
		row.Note = "the waits vary, as with an adapter that resends early and backs off"
		return
	}
	observed := record.NearestTimeout(gaps.Min)
	row.Observed = fmt.Sprintf("%s (near code %d)", words.Duration(gaps.Min), uint8(observed))
	if row.Differs = known && (observed < declared || observed > declared+1); row.Differs {
		row.Note = "the application or the adapter has set another, which the handshake does not show"
	}
}

// retries returns how often the side went back in a stall that has not ended, and the most in any other.
func (p *party) retries(rnr bool) (open, ended int) {
	t := p.Requests.Anomalies
	for sign := range record.Signs {
		if (sign == record.RNR) == rnr {
			ended = max(ended, t.Ended[sign].MostRetries)
		}
	}
	if t.Open != nil && (t.Open.Sign == record.RNR) == rnr {
		open = t.Open.Retries
	}
	return open, ended
}

func describeRetries(row *Parameter, open, ended int) {
	switch {
	case open > ended:
		row.Observed = fmt.Sprintf("%d used, in vain", open)
	case ended > 0:
		row.Observed = fmt.Sprintf("at least %d", ended)
	}
}

func (p *party) retryCount(row *Parameter) {
	allowed, known := p.handshake.Retries()
	compare(row, allowed, known, 0, false)
	open, ended := p.retries(false)
	describeRetries(row, open, ended)
	if row.Differs = known && max(open, ended) > allowed; row.Differs {
		row.Note = "ConnectX adapters add early resends, and Soft-RoCE takes 7 for no limit"
	}
}

func (p *party) rnrRetryCount(row *Parameter) {
	allowed, known := p.handshake.RNRRetries(p.role)
	if compare(row, allowed, known, 0, false); known && allowed == 7 {
		row.Declared = "7 (for ever)"
	}
	if row.Note = "from the REP"; p.role == record.Server {
		row.Note = "from the REQ"
	}
	if !known {
		row.Note = ""
	}
	open, ended := p.retries(true)
	describeRetries(row, open, ended)
}

func (p *party) rnrTimer(row *Parameter) {
	t := p.Requests.Anomalies
	if t.RNRNAKs.Count == 0 {
		return
	}
	code := t.FirstRNR.Syndrome.RNRTimer()
	row.Observed = fmt.Sprintf("%s (code %d)", words.Duration(code.Duration()), uint8(code))
	row.Note = "in no CM message: the " + p.role.Peer().String() + "'s RNR NAKs ask for it"
	if t.RNRWaits.Count > 0 {
		row.Note += ", and the " + p.role.String() + " waited " + words.Duration(t.RNRWaits.Mean())
	}
}

func (p *party) readDepth(row *Parameter) {
	allowed, known := p.handshake.ReadDepth(p.role)
	used := p.Requests.ReadDepth
	if refusal := p.Requests.Anomalies.FatalNAK; refusal != nil {
		used = max(used, refusal.Request.OpenReads)
	}
	compare(row, allowed, known, int(used), used > 0)
	row.Differs = known && int(used) > allowed && len(p.Requests.Anomalies.Holes) == 0
}

// flowControl is about the credits that the other side gives this one.
func (p *party) flowControl(row *Parameter) {
	offered, known := p.accept.FlowControl, p.accept.Known
	if p.role == record.Server {
		offered, known = p.offer.FlowControl, p.offer.Known
	}
	credits := p.Requests.Credits
	compare(row, yesNo(offered), known, yesNo(credits.Given), credits.Given || credits.Withheld)
	switch {
	case credits.Given && credits.Least == credits.Most:
		row.Observed += ", " + words.Count(credits.Most, "credit")
	case credits.Given:
		row.Observed += fmt.Sprintf(", %d to %d credits", credits.Least, credits.Most)
	case credits.Withheld:
		row.Observed += ", credit code 31"
	}
	if row.Differs {
		row.Note = "the CM's bit binds nothing; only the ACKs count"
	}
}
