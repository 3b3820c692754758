package analyzer

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// party is one side of a connection, with what the handshake declared. Offer and Accept are zero if unknown.
type party struct {
	role track.Role
	*track.Side
	// wire is that of its traffic, or else of its CM messages.
	wire      *track.Wire
	handshake *track.Handshake
	offer     track.Offer
	accept    track.Accept
}

// parameter fills in one row for one side.
type parameter struct {
	name     string
	describe func(*party, *Parameter)
}

var (
	pathParameters = []parameter{
		{"fabric", (*party).fabric}, {"address type", (*party).addressType}, {"VLAN", (*party).vlan},
		{"priority", (*party).priority}, {"DSCP", (*party).dscp}, {"ECN", (*party).ecn}, {"P_Key", (*party).pkey},
		{"hop limit", (*party).hopLimit}, {"GRH", (*party).grh}, {"path MTU", (*party).pathMTU},
		{"largest packet", (*party).largestPacket}, {"first PSN", (*party).firstPSN},
	}
	reliableParameters = []parameter{
		{"ACK timeout", (*party).ackTimeout}, {"retry count", (*party).retryCount}, {"RNR retry count", (*party).rnrRetryCount},
		{"RNR timer", (*party).rnrTimer}, {"READ depth", (*party).readDepth}, {"flow control", (*party).flowControl},
	}
	handshakeParameters = []parameter{
		{"SRQ", (*party).srq}, {"CM timeout", (*party).cmTimeout}, {"CM retries", (*party).cmRetries}, {"ECE", (*party).ece},
	}
)

func (d *Detail) describeParameters(s *check.Subject) {
	var parties [2]party
	for _, r := range track.Roles {
		p := &parties[r]
		*p = party{role: r, Side: &s.From[r].Sides[r], handshake: s.Setup.Handshake}
		p.wire = &p.Wire
		if h := p.handshake; h != nil {
			if p.Packets == 0 && r == track.Client && h.Saw(track.REQ) {
				p.wire = &h.Wire
			}
			if h.Offer.Known {
				p.offer = h.Offer
			}
			if h.Accept.Known {
				p.accept = h.Accept
			}
		}
	}
	d.addParameters(&parties, pathParameters)
	if s.Setup.Transport != bth.UC {
		d.addParameters(&parties, reliableParameters)
	}
	d.addParameters(&parties, handshakeParameters)
}

// addParameters adds a row for each side, or one for both where they agree.
func (d *Detail) addParameters(parties *[2]party, list []parameter) {
	for _, param := range list {
		rows := [2]Parameter{{Name: param.name}, {Name: param.name}}
		param.describe(&parties[track.Client], &rows[track.Client])
		param.describe(&parties[track.Server], &rows[track.Server])
		sides := [2]string{"client", "server"}
		if rows[0] == rows[1] {
			sides = [2]string{"both", ""}
		}
		for i, row := range rows {
			if row.Side = sides[i]; row.Side != "" && row.Declared+row.Observed != "" {
				d.Parameters = append(d.Parameters, row)
			}
		}
	}
}

// compare sets a row's two values where they are known, and notes whether they differ.
func compare[T comparable](row *Parameter, declared T, isDeclared bool, observed T, isObserved bool) {
	if isDeclared {
		row.Declared = fmt.Sprint(declared)
	}
	if isObserved {
		row.Observed = fmt.Sprint(observed)
	}
	row.Differs = isDeclared && isObserved && declared != observed
}

func (p *party) seen() bool   { return p.wire.Fabric != 0 }
func (p *party) routed() bool { return p.wire.Fabric == packet.RoCEv2 || p.wire.Has(packet.HasGRH) }

func (p *party) fabric(row *Parameter) {
	var declared packet.Fabric
	if p.handshake != nil {
		declared = p.handshake.Wire.Fabric
	}
	compare(row, declared, declared != 0, p.Wire.Fabric, p.Packets > 0)
}

func (p *party) addressType(row *Parameter) {
	switch ip := p.Addr.IP(); {
	case !ip.IsValid():
		row.Observed = "LID"
	case ip.IsLinkLocalUnicast():
		row.Observed = "link-local"
	case ip.Is4():
		row.Observed = "IPv4"
	default:
		row.Observed = "IPv6"
	}
}

func (p *party) vlan(row *Parameter) {
	if p.wire.Has(packet.HasVLAN) {
		row.Observed = strconv.Itoa(int(p.wire.VLAN))
	} else if p.wire.Has(packet.HasMACs) {
		row.Observed = "none"
	}
}

func (p *party) priority(row *Parameter) {
	if p.wire.Fabric == packet.InfiniBand {
		compare(row, p.offer.SL, p.offer.Known, p.wire.Priority, true)
		row.Note = "the service level"
	} else {
		compare(row, 0, false, p.wire.Priority, p.wire.Has(packet.HasVLAN))
	}
}

func (p *party) dscp(row *Parameter) {
	if !p.onInfiniBand() {
		compare(row, p.offer.TrafficClass>>2, p.offer.Known, p.Wire.DSCP(), p.Packets > 0)
	}
}

func (p *party) onInfiniBand() bool { return !p.Addr.IP().IsValid() }

func (p *party) ecn(row *Parameter) {
	if p.Wire.Fabric == packet.RoCEv2 {
		if row.Observed = "capable"; p.Wire.TrafficClass&3 == 0 {
			row.Observed = "not capable"
		}
	}
}

func (p *party) pkey(row *Parameter) {
	compare(row, p.offer.PKey, p.offer.Known, p.wire.PKey, p.seen())
	row.Differs = row.Differs && p.offer.PKey.Partition() != p.wire.PKey.Partition()
}

func (p *party) hopLimit(row *Parameter) {
	compare(row, p.offer.HopLimit, p.offer.Known, p.wire.HopLimit, p.routed())
	row.Differs = false // routers lower it, and Linux takes it from the route
}

func (p *party) grh(row *Parameter) {
	if !p.onInfiniBand() {
		return
	}
	expected := p.offer.HopLimit > 0
	if p.role == track.Server && p.handshake != nil {
		expected = p.handshake.Wire.Has(packet.HasGRH)
	}
	compare(row, yesNo(expected), p.offer.Known, yesNo(p.Wire.Has(packet.HasGRH)), p.Packets > 0)
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func (p *party) pathMTU(row *Parameter) {
	compare(row, p.offer.MTU.Bytes(), p.offer.Known, int(p.Requests.MTU), p.Requests.MTU != 0)
}

func (p *party) largestPacket(row *Parameter) {
	if r := p.Requests; r.Largest > 0 {
		row.Observed = words.Count(r.Largest, "byte")
		if r.Delivered < r.Largest && r.Trouble.Open != nil && r.Delivered > 0 {
			row.Note = "the largest that was acknowledged had " + words.Count(r.Delivered, "byte")
		}
	}
}

func (p *party) firstPSN(row *Parameter) {
	declared, known := p.handshake.FirstPSN(p.role)
	compare(row, declared, known, p.Requests.FirstPSN, p.Requests.Packets > 0)
}

func timeout(code ib.Timeout) string {
	return fmt.Sprintf("%s (code %d)", words.Duration(code.Duration()), uint8(code))
}

func (p *party) ackTimeout(row *Parameter) {
	declared, known := p.handshake.ACKTimeout(p.role)
	if known {
		row.Declared = timeout(declared)
		if row.Note = "from the REQ"; p.role == track.Client {
			row.Note = "never sent; estimated from the REQ and the REP"
		}
	}
	gaps := p.Requests.Trouble.Timeouts
	if gaps.Count == 0 {
		return
	}
	// Resends come late and never early: a little on Soft-RoCE, and at up to twice the nominal value on hardware.
	if gaps.Max > 3*gaps.Min {
		row.Observed = fmt.Sprintf("%s to %s", words.Duration(gaps.Min), words.Duration(gaps.Max))
		row.Note = "the waits vary, as with an adapter that resends early and backs off"
		return
	}
	observed := check.NearestTimeout(gaps.Min)
	row.Observed = fmt.Sprintf("%s (near code %d)", words.Duration(gaps.Min), uint8(observed))
	if row.Differs = known && (observed < declared || observed > declared+1); row.Differs {
		row.Note = "the application or the adapter has set another, which the handshake does not show"
	}
}

// rounds returns how often the side went back in an episode that has not ended, and the most in any other.
func (p *party) rounds(rnr bool) (open, ended int) {
	t := p.Requests.Trouble
	for kind := range t.Tallies {
		if (track.EpisodeKind(kind) == track.NotReady) == rnr {
			ended = max(ended, t.Tallies[kind].MostRounds)
		}
	}
	if t.Open != nil && (t.Open.RNRs > 0) == rnr {
		open = t.Open.Rounds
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
	open, ended := p.rounds(false)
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
	if row.Note = "from the REP"; p.role == track.Server {
		row.Note = "from the REQ"
	}
	if !known {
		row.Note = ""
	}
	open, ended := p.rounds(true)
	describeRetries(row, open, ended)
}

func (p *party) rnrTimer(row *Parameter) {
	t := p.Requests.Trouble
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
	if refusal := p.Requests.Trouble.Refusal; refusal != nil {
		used = max(used, refusal.Request.OpenReads)
	}
	compare(row, allowed, known, int(used), used > 0)
	row.Differs = known && int(used) > allowed && p.Requests.Trouble.Missed.Count == 0
}

// flowControl is about the credits that the other side gives this one.
func (p *party) flowControl(row *Parameter) {
	offered, known := p.accept.FlowControl, p.accept.Known
	if p.role == track.Server {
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

func (p *party) srq(row *Parameter) {
	if p.role == track.Client {
		compare(row, yesNo(p.offer.SRQ), p.offer.Known, "", false)
	} else {
		compare(row, yesNo(p.accept.SRQ), p.accept.Known, "", false)
	}
}

func (p *party) cmTimeout(row *Parameter) {
	if p.role == track.Server || !p.offer.Known {
		return
	}
	row.Declared = timeout(p.offer.CMTimeout)
	if req := p.handshake.Copies(track.REQ); req.Count > 1 {
		row.Observed = words.Duration(check.Interval(req))
	}
}

func (p *party) cmRetries(row *Parameter) { compare(row, p.offer.CMRetries, p.offer.Known, 0, false) }

func (p *party) ece(row *Parameter) {
	vendor := p.offer.VendorID
	if p.role == track.Server {
		vendor = p.accept.VendorID
	}
	if vendor != 0 {
		row.Declared = fmt.Sprintf("vendor %#06x", vendor)
	}
}
