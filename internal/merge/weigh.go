package merge

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The checks whose meaning the merge relies on. Their names never change.
const (
	noResponse   = "no-response"
	packetLoss   = "packet-loss"
	pathBlocked  = "path-blocked"
	mtuBlackHole = "mtu-black-hole"
	peerQPSilent = "peer-qp-silent"
)

// claim is a finding of one report, with those of its connections on which no other report has a better one.
type claim struct {
	analyzer.Finding
	report int
	// cited is the sighting that its evidence is from.
	cited *sighting
	on    []*joined
	// concluded is set if the merge made it, and no report.
	concluded bool
}

// standing is how good an explanation a finding is.
type standing int

const (
	// oneSided is the guess of one end that what it sent does not arrive. It cannot tell which packets or why.
	oneSided standing = iota
	// unexplained says what happened, and not why.
	unexplained
	likely
	certain
)

func (c *claim) standing() standing {
	switch sure := c.Confidence == analyzer.ConfidenceCertain; {
	case c.Check == noResponse, !sure && (c.Check == packetLoss || c.Check == "connect-unanswered"):
		return unexplained
	case sure:
		return certain
	case c.Check == pathBlocked:
		return oneSided
	}
	return likely
}

var checkOrder = sync.OnceValue(analyzer.Checks)

// better orders claims on one connection, the best first. Where two fit equally well, the catalogue's order decides.
func better(a, b *claim) int {
	return cmp.Or(
		b.Severity.Rank()-a.Severity.Rank(), int(b.standing()-a.standing()),
		slices.Index(checkOrder(), a.Check)-slices.Index(checkOrder(), b.Check),
		cmp.Compare(a.Confidence, b.Confidence), cmp.Compare(b.Cost, a.Cost), a.report-b.report)
}

// explains reports whether a claim leaves nothing for a worse one of another report to say.
func (c *claim) explains(worse *claim) bool {
	switch {
	case c.report == worse.report:
		return false
	case c.Check == worse.Check:
		return c.Severity == worse.Severity || worse.Check == noResponse
	case worse.Severity == analyzer.SeverityNote || worse.standing() == certain:
		return false
	case worse.Severity == analyzer.SeverityError, worse.Check == noResponse:
		return c.Severity != analyzer.SeverityNote
	}
	return c.Severity == worse.Severity && (worse.mayBe(c.Check) || c.mayBe(worse.Check) || worse.Check == packetLoss && slices.Contains(likeLoss, c.Check))
}

// likeLoss are the causes that make a sender resend, and so pass for loss at the end that cannot see them.
var likeLoss = []string{"reordering", "icrc-error", "ack-timeout-too-short"}

func (c *claim) mayBe(check string) bool {
	return slices.ContainsFunc(c.Candidates, func(k analyzer.Candidate) bool { return k.Check == check })
}

// weigh leaves each sighting of a connection with the claims that stand. It returns a claim that it made, or nil.
func (m *merger) weigh(j *joined) (made *claim) {
	var all, kept []*claim
	for _, s := range j.sightings {
		all = append(all, s.findings...)
	}
	slices.SortStableFunc(all, better)
	for _, c := range all {
		switch i := slices.IndexFunc(kept, func(k *claim) bool { return k.explains(c) }); {
		case i < 0:
			kept = append(kept, c)
		case kept[i].Check != c.Check && kept[i].standing() != certain && kept[i].cited.joined == j && c.cited.joined == j:
			kept[i].note("%s has, as %s: %s", m.reports[c.report].file, c.Check, alone(c.Headline))
		}
	}
	if len(kept) > 0 && len(j.sightings) > 1 {
		best := kept[0]
		owner := j.sightings[slices.IndexFunc(j.sightings, func(s *sighting) bool { return s.report == best.report })]
		if made = m.ignored(owner, best); made != nil {
			kept[0], owner.findings, owner.Cause = made, append(owner.findings, made), made.Check
		} else if best.cited == owner && best.Severity != analyzer.SeverityNote && best.standing() != certain {
			m.compareEnds(owner, best)
		}
	}
	for _, s := range j.sightings {
		s.findings = slices.DeleteFunc(s.findings, func(c *claim) bool { return !slices.Contains(kept, c) })
	}
	for _, c := range kept {
		c.on = append(c.on, j)
	}
	return made
}

func (c *claim) note(format string, args ...any) {
	c.Notes = append(slices.Clip(c.Notes), fmt.Sprintf(format, args...))
}

// ignored draws the one conclusion that counts allow. If every report holds every packet, retries
// included, and no NAK says that one went missing, then the path lost nothing, and the receiver ignored them.
func (m *merger) ignored(s *sighting, c *claim) *claim {
	blamesPath := slices.Contains([]string{noResponse, packetLoss, pathBlocked, mtuBlackHole}, c.Check) && c.standing() != certain
	if !blamesPath || c.Check == noResponse && c.Severity != analyzer.SeverityError || (s.Directions[0].Resent > 0) == (s.Directions[1].Resent > 0) ||
		s.Directions[0].SequenceNAKs+s.Directions[1].SequenceNAKs > 0 || s.Fabric == "iWARP" ||
		slices.ContainsFunc(s.joined.sightings, func(other *sighting) bool { return !sameCounts(s, other) }) {
		return nil
	}
	from, to := s.Client, s.Server
	if s.Directions[1].Resent > 0 {
		from, to = to, from
	}
	made := &claim{Finding: c.Finding, report: c.report, cited: c.cited, concluded: true}
	made.Check, made.Confidence = peerQPSilent, analyzer.ConfidenceLikely
	made.Headline = fmt.Sprintf("requests from %s reach %s, which does not answer them", from.Address, to.Address)
	if c.Severity != analyzer.SeverityError {
		made.Headline = fmt.Sprintf("requests from %s reached %s and were ignored, until a retry got through", from.Address, to.Address)
	}
	if c.cited != s {
		made.Evidence, made.WiresharkFilter, made.cited = []analyzer.Evidence{}, "", s
	}
	made.Hosts, made.Suspects, made.Occurrences = []string{from.Address, to.Address}, []analyzer.Suspect{{Address: to.Address}}, 1
	made.Notes = []string{fmt.Sprintf("%s count the same packets each way, and the same %s, so nothing was lost between them",
		m.filesOf(s.joined), words.Count(s.Resent, "resent packet"))}
	made.Candidates = []analyzer.Candidate{
		{Check: pathBlocked, Cause: "the packets are lost beyond both captures", Why: "only the packets show whether they were taken at opposite ends"},
	}
	if c.Check == mtuBlackHole {
		made.Candidates = append(made.Candidates, analyzer.Candidate{Check: mtuBlackHole, Cause: "a host's own port drops packets of this size", Why: "a capture there sees them first"})
	}
	made.Next = []string{fmt.Sprintf("on %s, check the QP's state with `rdma res show qp`, and read that side's log: its first error, or its exit, is the cause", to.Address), m.needPackets(s.joined)}
	return made
}

// compareEnds adds to a claim that is in doubt what the other reports hold of its connection.
func (m *merger) compareEnds(s *sighting, c *claim) {
	for _, other := range s.joined.sightings {
		if other == s {
			continue
		}
		file := m.reports[other.report].file
		switch ended := m.end(other.report); {
		case !c.Time.IsZero() && ended.Before(c.Time):
			c.note("the capture behind %s ends %s before this begins, so it says nothing about it", file, words.Duration(c.Time.Sub(ended)))
		case other.Resent == 0 && s.Resent > 0 && !ended.Before(s.End):
			c.note("%s has none of the %s, though its capture goes on: they do not arrive, or that sniffer missed them", file, words.Count(s.Resent, "resent packet"))
			c.doubtReceiver()
		case other.Resent != s.Resent:
			c.note("%s has %s of this connection, and %s has %s", m.reports[s.report].file, words.Count(s.Resent, "resent packet"), file, words.Number(other.Resent))
		}
		if later := other.End.Sub(m.end(s.report)); later > 0 && s.Verdict != analyzer.VerdictFailed && other.gravity() < s.gravity() && other.Packets > s.Packets {
			c.note("%s has this connection going on for %s more, so it may have recovered", file, words.Duration(later))
		}
	}
	c.Next = append([]string{m.needPackets(s.joined)}, slices.DeleteFunc(slices.Clone(c.Next), asksForBothEnds)...)
}

// doubtReceiver puts last the candidates that need the packets to arrive, and no longer suspects the host that would have ignored them.
func (c *claim) doubtReceiver() {
	needsArrival := func(k analyzer.Candidate) int {
		return 1 + slices.Index([]string{peerQPSilent, "icrc-error"}, k.Check)
	}
	slices.SortStableFunc(c.Candidates, func(a, b analyzer.Candidate) int { return needsArrival(a) - needsArrival(b) })
	if c.Check == noResponse {
		c.Suspects = []analyzer.Suspect{}
	}
}

// needPackets says which captures would settle what the reports cannot.
func (m *merger) needPackets(j *joined) string {
	return "which packets arrive needs the packets: bring together the captures behind " + m.filesOf(j) + ", and give them to `report`"
}

func (m *merger) filesOf(j *joined) string {
	var files []string
	for _, s := range j.sightings {
		files = append(files, m.reports[s.report].file)
	}
	slices.Sort(files)
	return words.List(files)
}
