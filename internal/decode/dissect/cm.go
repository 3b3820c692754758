package dissect

import (
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

const (
	pathSize = 44
	infoSize = 72
)

// cmLayer decodes private data only of a whole message, since the rest of a cut one is not known.
func cmLayer(name string, message cm.Message, c *connection, whole bool) Field {
	fields, private := cmFields(message)
	if withIP, ok := message.(ipAddressed); ok {
		if h, rest, ok := withIP.IPHeader(); ok {
			fields, private = append(fields, ipHeaderFields(cm.Len-len(private), h)), rest
		}
	}
	at := cm.Len - len(private)
	fields = append(fields, field("Private data", at, len(private), raw(private)))
	if stage, ok := stageOf(message); ok && whole {
		var protocol ulp.Service
		if c != nil {
			protocol = c.protocol
		}
		fields = append(fields, upperProtocol(at, protocol, stage, private)...)
	}
	return group("CM "+name, 0, cm.Len, fields...)
}

type ipAddressed interface {
	IPHeader() (h cm.IPHeader, rest []byte, ok bool)
}

func ipHeaderFields(at int, h cm.IPHeader) Field {
	return group("IP header", at, cm.IPHeaderLen,
		field("Source port", 2, 2, dec(h.SrcPort)),
		field("Source", 4, 16, str(h.Src)),
		field("Destination", 20, 16, str(h.Dst)),
	)
}

func stageOf(message cm.Message) (ulp.Stage, bool) {
	switch message.(type) {
	case *cm.REQ:
		return ulp.Request, true
	case *cm.REP:
		return ulp.Reply, true
	case *cm.REJ:
		return ulp.Reject, true
	}
	return 0, false
}

// upperProtocol returns a group with what private data says, or nothing.
func upperProtocol(at int, protocol ulp.Service, stage ulp.Stage, private []byte) []Field {
	var fields []Field
	if protocol != ulp.Unknown {
		fields = append(fields, note("Name", str(protocol)))
	}
	for _, f := range ulp.Describe(protocol, stage, private) {
		// Plain hex would only repeat the private data.
		if protocol != ulp.Unknown || !strings.HasPrefix(f.Value, "0x") {
			fields = append(fields, note(strings.ToUpper(f.Name[:1])+f.Name[1:], text(f.Value)))
		}
	}
	if fields == nil {
		return nil
	}
	return []Field{group("Upper protocol", at, len(private), fields...)}
}

func withIDs(local, remote uint32, fields ...Field) []Field {
	return append([]Field{field("Local comm ID", 0, 4, hexa(local)), field("Remote comm ID", 4, 4, hexa(remote))}, fields...)
}

// cmFields returns all of a message's fields but the last, its private data.
func cmFields(message cm.Message) (fields []Field, private []byte) {
	switch m := message.(type) {
	case *cm.REQ:
		return reqFields(m), m.PrivateData
	case *cm.REP:
		return repFields(m), m.PrivateData
	case *cm.RTU:
		return withIDs(m.LocalCommID, m.RemoteCommID), m.PrivateData
	case *cm.MRA:
		return withIDs(m.LocalCommID, m.RemoteCommID,
			field("Subject", 8, 1, code(m.Subject)), field("Service timeout", 9, 1, timeout(m.ServiceTimeout))), m.PrivateData
	case *cm.REJ:
		return withIDs(m.LocalCommID, m.RemoteCommID,
			field("Subject", 8, 1, code(m.Subject)), field("Info length", 9, 1, dec(len(m.Info))),
			field("Reason", 10, 2, code(m.Reason)), field("Info", 12, infoSize, raw(m.Info))), m.PrivateData
	case *cm.DREQ:
		return withIDs(m.LocalCommID, m.RemoteCommID, field("Remote QP", 8, 3, hexa(m.RemoteQPN))), m.PrivateData
	case *cm.DREP:
		return withIDs(m.LocalCommID, m.RemoteCommID), m.PrivateData
	case *cm.LAP:
		return withIDs(m.LocalCommID, m.RemoteCommID,
			field("Remote QP", 12, 3, hexa(m.RemoteQPN)), field("Remote CM timeout", 15, 1, timeout(m.RemoteCMTimeout)),
			pathFields("Alternate path", 20, &m.Alternate, lapPath)), m.PrivateData
	case *cm.APR:
		return withIDs(m.LocalCommID, m.RemoteCommID, field("Info length", 8, 1, dec(len(m.Info))),
			field("Status", 9, 1, code(m.Status)), field("Info", 12, infoSize, raw(m.Info))), m.PrivateData
	case *cm.SIDRREQ:
		return []Field{
			field("Request ID", 0, 4, hexa(m.RequestID)), field("P_Key", 4, 2, hexa(m.PKey)), serviceID(8, m.ServiceID),
		}, m.PrivateData
	case *cm.SIDRREP:
		return sidrReplyFields(m), m.PrivateData
	}
	return nil, nil
}

func serviceID(at int, id cm.ServiceID) Field {
	v := wide(id)
	if id.IsRDMACM() {
		v = v.means(id.String())
	}
	return field("Service ID", at, 8, v)
}

func reqFields(m *cm.REQ) []Field {
	var alternate []Field
	if m.HasAlternate() {
		alternate = []Field{pathFields("Alternate path", 96, &m.Alternate, reqPath)}
	}
	return slices.Concat([]Field{
		field("Local comm ID", 0, 4, hexa(m.LocalCommID)),
		field("ECE vendor ID", 5, 3, hexa(m.VendorID)),
		serviceID(8, m.ServiceID),
		field("Local CA GUID", 16, 8, wide(m.LocalCAGUID)),
		field("Local Q_Key", 28, 4, hexa(m.LocalQKey)),
		field("Local QP", 32, 3, hexa(m.LocalQPN)),
		field("Responder resources", 35, 1, dec(m.ResponderResources)),
		field("Local EECN", 36, 3, hexa(m.LocalEECN)),
		field("Initiator depth", 39, 1, dec(m.InitiatorDepth)),
		field("Remote EECN", 40, 3, hexa(m.RemoteEECN)),
		field("Remote CM timeout", 43, 1, timeout(m.RemoteCMTimeout)),
		field("Transport", 43, 1, code(m.Transport)),
		field("Flow control", 43, 1, flag(m.FlowControl)),
		field("Starting PSN", 44, 3, hexa(m.StartingPSN)),
		field("Local CM timeout", 47, 1, timeout(m.LocalCMTimeout)),
		field("Retry count", 47, 1, dec(m.RetryCount)),
		field("P_Key", 48, 2, hexa(m.PKey)),
		field("MTU", 50, 1, code(m.MTU)),
		field("RDC exists", 50, 1, flag(m.RDCExists)),
		field("RNR retry count", 50, 1, rnrRetries(m.RNRRetryCount)),
		field("Max CM retries", 51, 1, dec(m.MaxCMRetries)),
		field("SRQ", 51, 1, flag(m.SRQ)),
		field("Extended transport", 51, 1, dec(m.ExtendedTransport)),
		pathFields("Primary path", 52, &m.Primary, reqPath),
	}, alternate, []Field{field("SAP supported", 139, 1, flag(m.SAPSupported))})
}

// pathOrder has the offsets of the fields that a REQ and a LAP order differently.
type pathOrder struct{ rate, trafficClass, hopLimit int }

var (
	reqPath = pathOrder{rate: 39, trafficClass: 40, hopLimit: 41}
	lapPath = pathOrder{trafficClass: 39, hopLimit: 40, rate: 41}
)

func pathFields(name string, at int, p *cm.Path, order pathOrder) Field {
	return group(name, at, pathSize,
		field("Local LID", 0, 2, dec(p.LocalLID)),
		field("Remote LID", 2, 2, dec(p.RemoteLID)),
		field("Local GID", 4, 16, str(p.LocalGID)),
		field("Remote GID", 20, 16, str(p.RemoteGID)),
		field("Flow label", 36, 3, hexa(p.FlowLabel)),
		field("Rate", order.rate, 1, code(p.Rate)),
		field("Traffic class", order.trafficClass, 1, dec(p.TrafficClass)),
		field("Hop limit", order.hopLimit, 1, dec(p.HopLimit)),
		field("SL", 42, 1, dec(p.SL)),
		field("Subnet local", 42, 1, flag(p.SubnetLocal)),
		field("ACK timeout", 43, 1, ackTimeout(p.ACKTimeout)),
	)
}

func repFields(m *cm.REP) []Field {
	return withIDs(m.LocalCommID, m.RemoteCommID,
		field("Local Q_Key", 8, 4, hexa(m.LocalQKey)),
		field("Local QP", 12, 3, hexa(m.LocalQPN)),
		field("Local EECN", 16, 3, hexa(m.LocalEECN)),
		field("Starting PSN", 20, 3, hexa(m.StartingPSN)),
		note("ECE vendor ID", hexa(m.VendorID)), // its three bytes lie apart
		field("Responder resources", 24, 1, dec(m.ResponderResources)),
		field("Initiator depth", 25, 1, dec(m.InitiatorDepth)),
		field("Target ACK delay", 26, 1, timeout(m.TargetACKDelay)),
		field("Failover", 26, 1, code(m.Failover)),
		field("Flow control", 26, 1, flag(m.FlowControl)),
		field("RNR retry count", 27, 1, rnrRetries(m.RNRRetryCount)),
		field("SRQ", 27, 1, flag(m.SRQ)),
		field("Local CA GUID", 28, 8, wide(m.LocalCAGUID)),
	)
}

func sidrReplyFields(m *cm.SIDRREP) []Field {
	return []Field{
		field("Request ID", 0, 4, hexa(m.RequestID)),
		field("Status", 4, 1, code(m.Status)),
		field("Info length", 5, 1, dec(len(m.Info))),
		note("ECE vendor ID", hexa(m.VendorID)), // its three bytes lie apart
		field("QP", 8, 3, hexa(m.QPN)),
		serviceID(12, m.ServiceID),
		field("Q_Key", 20, 4, hexa(m.QKey)),
		field("Info", 24, infoSize, raw(m.Info)),
	}
}
