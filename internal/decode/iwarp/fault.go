package iwarp

import "fmt"

// FaultKind is a way to break MPA's framing.
type FaultKind uint8

// The kinds of fault.
const (
	NotMPA     FaultKind = iota + 1 // the stream begins with something else
	BadCRC                          // an FPDU's CRC is wrong
	BadMarker                       // a marker does not point to the start of its FPDU
	BadHeader                       // what follows an FPDU is not one
	BadVersion                      // it is one, of another DDP or RDMAP version than 1
)

// String gives a phrase such as "bad MPA CRC".
func (k FaultKind) String() string {
	return [...]string{"no fault", "no MPA frame", "bad MPA CRC", "misplaced MPA marker", "invalid FPDU header", "wrong DDP or RDMAP version"}[k]
}

// Fault is broken framing. It is reported only where the handshake was
// captured, since that alone says whether to expect markers and CRCs.
type Fault struct {
	// Origin is that of the FPDU.
	Origin
	Kind FaultKind
	// DDP and RDMAP are the versions in a BadVersion.
	DDP, RDMAP uint8
}

// String names the fault, with the versions if those are wrong.
func (f Fault) String() string {
	if f.Kind == BadVersion {
		return fmt.Sprintf("DDP version %d and RDMAP version %d, where both must be 1", f.DDP, f.RDMAP)
	}
	return f.Kind.String()
}

// headerFault tells a header that is sound but for its versions from bytes that are no header.
func headerFault(prefix []byte) Fault {
	const ddpVersion, rdmapVersion = 0x03, 0xC0
	mended := [prefixSize]byte(prefix)
	if mended[2], mended[3] = mended[2]&^ddpVersion|0x01, mended[3]&^rdmapVersion|0x40; !conforms(mended[:]) {
		return Fault{Kind: BadHeader}
	}
	return Fault{Kind: BadVersion, DDP: prefix[2] & ddpVersion, RDMAP: prefix[3] >> 6}
}
