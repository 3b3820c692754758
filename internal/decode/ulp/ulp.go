// Package ulp reads what upper protocols say inside an RDMA connection: their private data in
// the handshake and, by a [Protocol] in a package below, just enough of their messages to name
// commands and match them to replies. Decoding those protocols in full is Wireshark's job.
package ulp

// Service is the upper protocol that a connection carries.
type Service uint8

// The protocols.
const (
	Unknown Service = iota
	NVMe
	RPC
	ISER
	SRP
	SMBDirect
	Lustre
	RDS
	IPoIB
)

// String gives the protocol's usual name, or "" for Unknown.
func (p Service) String() string {
	switch p {
	case NVMe:
		return "NVMe-oF"
	case RPC:
		return "RPC-over-RDMA"
	case ISER:
		return "iSER"
	case SRP:
		return "SRP"
	case SMBDirect:
		return "SMB Direct"
	case Lustre:
		return "Lustre"
	case RDS:
		return "RDS"
	case IPoIB:
		return "IPoIB-CM"
	}
	return ""
}

// Stage is the handshake message that carried some private data.
type Stage uint8

// The stages.
const (
	Request Stage = iota
	Reply
	Reject
)

// Field is one decoded item of private data. Both strings are safe to print.
type Field struct{ Name, Value string }

// Identify names the protocol of a connection. The service ID is 0 on iWARP,
// and request is the private data that follows any IP header.
func Identify(serviceID uint64, port uint16, request []byte) Service {
	d := data(request)
	switch {
	case isRPC(d):
		return RPC
	case isLustre(d):
		return Lustre
	case serviceID>>24 == ipoibServicePrefix:
		return IPoIB
	}
	if p := byPort(port); p != Unknown {
		return p
	}
	// These two have no magic number and are often moved to other ports.
	switch {
	case len(Trim(d)) == 0:
	case isNVMeRequest(d):
		return NVMe
	case isSRPRequest(d, srpNative), isSRPRequest(d, srpOverIP):
		return SRP
	}
	return Unknown
}

func byPort(port uint16) Service {
	switch port {
	case 4420:
		return NVMe
	case 20049:
		return RPC
	case 3260:
		return ISER
	case 445, 5445:
		return SMBDirect
	case 987:
		return Lustre
	case 18634, 16385:
		return RDS
	}
	return Unknown
}

// Describe decodes private data, whose trailing zeros may have been trimmed.
// What does not fit the protocol is shown as text if it is text, else as hex.
// It returns nil if there is nothing to say.
func Describe(p Service, stage Stage, private []byte) []Field {
	d := data(Trim(private))
	if len(d) == 0 {
		return nil
	}
	if fields := decode(p, stage, d); fields != nil {
		return fields
	}
	return []Field{{"data", d.opaque()}}
}

// decode returns nil for data that the protocol would not send at this stage.
func decode(p Service, stage Stage, d data) []Field {
	switch p {
	case NVMe:
		return describeNVMe(stage, d)
	case RPC:
		return describeRPC(d)
	case ISER:
		return describeISER(stage, d)
	case SRP:
		return describeSRP(stage, d)
	case SMBDirect:
		return describeSMBDirect(d)
	case Lustre:
		return describeLustre(stage, d)
	case RDS:
		return describeRDS(stage, d)
	case IPoIB:
		return describeIPoIB(stage, d)
	}
	return nil
}

// Refusal says in words why a request was rejected. Data that the protocol does
// not explain comes back as quoted text or hex, and no data as "".
func Refusal(p Service, request, reject []byte) string {
	asked, d := data(Trim(request)), data(Trim(reject))
	switch {
	case len(d) == 0:
		return ""
	case p == NVMe && isNVMeReject(d):
		return nvmeRefusal(asked, d)
	case p == SRP && d.u8(0) == srpReject:
		return srpRefusal(asked, d)
	case p == Lustre && isLustre(d):
		return lustreRefusal(asked, d)
	case p == RDS && isRDSIncompatible(d):
		return "RDS peer: " + rdsIncompatible
	}
	return d.opaque()
}
