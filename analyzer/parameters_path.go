package analyzer

import (
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func (p *party) seen() bool { return p.wire.Fabric != 0 }

func (p *party) routed() bool { return p.wire.Fabric == packet.RoCEv2 || p.wire.Has(packet.HasGRH) }

func (p *party) onInfiniBand() bool { return !p.Addr.IP().IsValid() }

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
	if p.role == record.Server && p.handshake != nil {
		expected = p.handshake.Wire.Has(packet.HasGRH)
	}
	compare(row, yesNo(expected), p.offer.Known, yesNo(p.Wire.Has(packet.HasGRH)), p.Packets > 0)
}

func (p *party) pathMTU(row *Parameter) {
	compare(row, p.offer.MTU.Bytes(), p.offer.Known, int(p.Requests.MTU), p.Requests.MTU != 0)
}

func (p *party) largestPacket(row *Parameter) {
	if r := p.Requests; r.Largest > 0 {
		row.Observed = words.Count(r.Largest, "byte")
		if r.Delivered < r.Largest && r.Anomalies.Open != nil && r.Delivered > 0 {
			row.Note = "the largest that was acknowledged had " + words.Count(r.Delivered, "byte")
		}
	}
}

func (p *party) firstPSN(row *Parameter) {
	declared, known := p.handshake.FirstPSN(p.role)
	compare(row, declared, known, p.Requests.FirstPSN, p.Requests.Packets > 0)
}
