package dissect

import (
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// performanceAttribute describes what follows the header of a performance datagram, if it is known.
func performanceAttribute(attribute mad.Attribute, body []byte) (Field, bool) {
	const at = mad.PerformanceDataAt
	switch attribute {
	case mad.AttrPortCounters:
		if counters := new(mad.PortCounters); decodes(counters, body) {
			return portCountersLayer(counters), true
		}
	case mad.AttrPortCountersExtended:
		return describe(at, body[at:], extendedCountersLayer)
	case mad.AttrClassPortInfo:
		return describe(at, body[at:], classPortInfoLayer)
	}
	return Field{}, false
}

func portCountersLayer(p *mad.PortCounters) Field {
	return group("Port counters", mad.PerformanceDataAt, 44,
		field("Port select", 1, 1, dec(p.PortSelect)),
		field("Counter select", 2, 2, hexa(p.CounterSelect)),
		field("Symbol errors", 4, 2, dec(p.SymbolErrors)),
		field("Link error recoveries", 6, 1, dec(p.LinkErrorRecoveries)),
		field("Link downed", 7, 1, dec(p.LinkDowned)),
		field("Receive errors", 8, 2, dec(p.RcvErrors)),
		field("Receive remote physical errors", 10, 2, dec(p.RcvRemotePhysicalErrors)),
		field("Receive switch relay errors", 12, 2, dec(p.RcvSwitchRelayErrors)),
		field("Transmit discards", 14, 2, dec(p.XmitDiscards)),
		field("Transmit constraint errors", 16, 1, dec(p.XmitConstraintErrors)),
		field("Receive constraint errors", 17, 1, dec(p.RcvConstraintErrors)),
		field("Counter select 2", 18, 1, hexa(p.CounterSelect2)),
		field("Local link integrity errors", 19, 1, dec(p.LocalLinkIntegrityErrors)),
		field("Excessive buffer overruns", 19, 1, dec(p.ExcessiveBufferOverruns)),
		field("QP1 dropped", 20, 2, dec(p.QP1Dropped)),
		field("VL15 dropped", 22, 2, dec(p.VL15Dropped)),
		field("Transmit data", 24, 4, dec(p.XmitData)),
		field("Receive data", 28, 4, dec(p.RcvData)),
		field("Transmit packets", 32, 4, dec(p.XmitPackets)),
		field("Receive packets", 36, 4, dec(p.RcvPackets)),
		field("Transmit wait", 40, 4, dec(p.XmitWait)),
	)
}

func extendedCountersLayer(at int, p *mad.PortCountersExtended) Field {
	return group("Port counters extended", at, 72,
		field("Port select", 1, 1, dec(p.PortSelect)),
		field("Counter select", 2, 2, hexa(p.CounterSelect)),
		field("Transmit data", 8, 8, counter(p.XmitData)),
		field("Receive data", 16, 8, counter(p.RcvData)),
		field("Transmit packets", 24, 8, counter(p.XmitPackets)),
		field("Receive packets", 32, 8, counter(p.RcvPackets)),
		field("Unicast transmit packets", 40, 8, counter(p.UnicastXmitPackets)),
		field("Unicast receive packets", 48, 8, counter(p.UnicastRcvPackets)),
		field("Multicast transmit packets", 56, 8, counter(p.MulticastXmitPackets)),
		field("Multicast receive packets", 64, 8, counter(p.MulticastRcvPackets)),
	)
}

// counter is too wide for a JSON number, and is read in decimal.
func counter(n uint64) Value { return wide(n).means(strconv.FormatUint(n, 10)) }
