package evidence

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Views is a connection as each capture saw it.
type Views = join.Views

// Job is what is known of all the captures together. It is not safe for concurrent use.
type Job struct {
	clocks join.Clocks
	all    []*record.Snapshot
	// sampling are those that have drop notifications.
	sampling []*record.Snapshot
	vantages map[*record.Snapshot]*vantage
	fabrics  map[*record.Snapshot]*fabric
	// accepted holds the latest attempt that a server accepted from a client that it had refused. It is made on demand.
	accepted map[attempt]*record.Connection
	// setbacksByPair is made on demand too.
	setbacksByPair map[record.HostPair]setback
	whole          Case
}

// NewJob returns the job that some vantage points saw.
func NewJob(vantages []*record.Snapshot, clocks join.Clocks) *Job {
	sampling := slices.DeleteFunc(slices.Clone(vantages), func(s *record.Snapshot) bool { return len(s.Sampled.Drops) == 0 })
	return &Job{clocks: clocks, all: vantages, sampling: sampling, vantages: map[*record.Snapshot]*vantage{}}
}

func (j *Job) side(v *join.Views, view join.View, r record.Role) Case {
	return Case{Topic: Connection, Pair: view.Pair(r), View: view, Role: r, Stall: noStall, views: v, job: j}
}

// Cases appends what there is to explain about a connection. They are valid until the next call.
// What follows a failure is its effect, and no case.
func (j *Job) Cases(cases []*Case, v *join.Views) []*Case {
	j.whole = j.side(v, v.Setup, record.Client)
	if setup := j.whole.setupCase(); setup != nil {
		if cases = append(cases, setup); setup.Outcome != Recovered || setup.Topic == Rejection {
			return cases
		}
	}
	halted := false
	for _, r := range record.Roles {
		if view := v.Witness[r]; view.Stream != nil || !view.Sides[r].Requests.Ordinary() {
			side := j.side(v, view, r)
			open := side.openCase()
			if open != nil && open.Outcome != Recovered {
				cases, halted = append(cases, open), halted || open.Topic != Pending
			}
			cases = side.appendRecoveries(cases, open)
		}
	}
	if !halted {
		cases = j.whole.appendAftermath(cases)
	}
	return append(cases, &j.whole)
}

// openCase returns the case of what holds up a side's requests when the capture ends, or nil.
func (c *Case) openCase() *Case {
	a := c.Anomalies()
	if refusal := c.refusalCase(); refusal != nil {
		return refusal
	}
	if a.ZeroWindow != nil {
		if shut := c.about(Silence, a.ZeroWindow).judged(); shut.Outcome != CutShort {
			return shut
		}
	}
	open := c.openStall()
	if open != nil && (open.Outcome > CutShort || !c.IWARP()) {
		return open
	}
	if c.IWARP() {
		if end := c.streamEndCase(); end != nil {
			return end
		}
	}
	if open != nil {
		return open
	}
	return c.pendingCase()
}

func (c *Case) openStall() *Case {
	s := c.Anomalies().Open
	if s == nil {
		if s = c.naksOnly(); s == nil {
			return nil
		}
		if s.Signal.PSN().Before(c.Requests().OldestUnackedPSN) {
			return c.about(Silence, s).ended(Recovered)
		}
	}
	topic := Silence
	switch {
	case s.Sign == record.RNR && s.Unanswered >= unansweredRetries:
		s = new(*s) // the NAKs have stopped, and it is silence that goes on
		s.Sign, s.Signals = record.Timeout, 0
	case s.Retry.Kind == record.EventClose:
		topic = Closing
	case s.Retry.Kind == record.EventSetup:
		topic = [2]Topic{record.Client: Connecting, record.Server: Confirming}[c.Role]
	}
	return c.about(topic, s).judged()
}

// naksOnly returns the stall that NAKs show whose requests are not in the capture, as on a one-way mirror.
func (c *Case) naksOnly() *record.Stall {
	a := c.Anomalies()
	nak, count, sign := &a.FirstRNR, a.RNRNAKs.Count, record.RNR
	if count == 0 {
		nak, count, sign = &a.FirstNAK, a.SequenceNAKs.Count, record.SequenceError
	}
	if count == 0 || c.Requests().Packets > 0 {
		return nil
	}
	signal := nak.Event(c.Role.Peer())
	return &record.Stall{Sign: sign, Start: nak.Time, End: nak.Time, Signal: signal, LastSignal: signal, Signals: int(count)}
}

// pendingCase returns the case of a request that is owed a response and was not retried, unless it is too young to say.
func (c *Case) pendingCase() *Case {
	request := c.Anomalies().Pending
	if !request.Seen() || c.acknowledgedThere(request) {
		return nil
	}
	s := &record.Stall{Start: request.Time, End: request.Time, First: request, Largest: request.Size}
	if c.IWARP() {
		s.Layer = record.TCP
	}
	if run := c.pauseToTheEnd(); run != nil {
		s.Sign, s.Witness = record.Paused, event(run.First, "pause frame")
		return c.about(Silence, s).judged()
	}
	if !c.pendingTooLong(request) || !c.Coverage(c.Role.Peer()).Visible {
		return nil
	}
	return c.about(Pending, s).judged()
}

// pauseToTheEnd returns the run of pause frames that has held the side from its last packet until the capture ends, or nil.
func (c *Case) pauseToTheEnd() *record.Pause {
	run, last := &c.At.Pauses[c.Wire().Class()], c.Self().Last.Time
	held := time.Duration(run.Last.Time - max(run.First.Time, last))
	if run.Frames == 0 || run.Released || c.Close().Seen() || c.since(run.Last.Time) > record.PauseRenewal || held < Noticeable || 2*held < c.since(last) {
		return nil
	}
	return run
}

// appendAftermath adds what can go wrong although every request was delivered.
func (c *Case) appendAftermath(cases []*Case) []*Case {
	cases = c.appendCommandCases(cases)
	if h := c.Handshake; h != nil && h.Copies(record.DREQ).Count > 1 {
		closer := c.job.side(c.views, c.View, h.Closer)
		cases = append(cases, closer.about(Closing, cmStall(h, record.DREQ, record.DREP)).answeredOrJudged())
	}
	return cases
}
