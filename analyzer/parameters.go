package analyzer

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// party is one side of a connection, with what the handshake declared. Offer and Accept are zero if unknown.
type party struct {
	role record.Role
	*record.Side
	// wire is that of its traffic, or else of its CM messages.
	wire      *record.Wire
	handshake *record.Handshake
	offer     record.Offer
	accept    record.Accept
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

func (d *Detail) describeParameters(s *join.Views) {
	var parties [2]party
	for _, r := range record.Roles {
		p := &parties[r]
		*p = party{role: r, Side: &s.Witness[r].Sides[r], handshake: s.Setup.Handshake}
		p.wire = wireOf(s, r)
		d.Directions[r].describeAddressing(p.wire)
		if h := p.handshake; h != nil {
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
		param.describe(&parties[record.Client], &rows[record.Client])
		param.describe(&parties[record.Server], &rows[record.Server])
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

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func timeout(code ib.Timeout) string {
	return fmt.Sprintf("%s (code %d)", words.Duration(code.Duration()), uint8(code))
}

func (p *party) srq(row *Parameter) {
	if p.role == record.Client {
		compare(row, yesNo(p.offer.SRQ), p.offer.Known, "", false)
	} else {
		compare(row, yesNo(p.accept.SRQ), p.accept.Known, "", false)
	}
}

func (p *party) cmTimeout(row *Parameter) {
	if p.role == record.Server || !p.offer.Known {
		return
	}
	row.Declared = timeout(p.offer.CMTimeout)
	if req := p.handshake.Copies(record.REQ); req.Count > 1 {
		row.Observed = words.Duration(req.Last.Since(req.First) / time.Duration(req.Count-1))
	}
}

func (p *party) cmRetries(row *Parameter) { compare(row, p.offer.CMRetries, p.offer.Known, 0, false) }

func (p *party) ece(row *Parameter) {
	vendor := p.offer.VendorID
	if p.role == record.Server {
		vendor = p.accept.VendorID
	}
	if vendor != 0 {
		row.Declared = fmt.Sprintf("vendor %#06x", vendor)
	}
}
