package iwarp

// FaultKind is a way to break MPA's framing.
type FaultKind uint8

// The kinds of fault.
const (
	NotMPA    FaultKind = iota + 1 // the stream begins with something else
	BadCRC                         // an FPDU's CRC is wrong
	BadMarker                      // a marker does not point to the start of its FPDU
	BadHeader                      // what follows an FPDU is not one
)

// String gives a phrase such as "bad MPA CRC".
func (k FaultKind) String() string {
	return [...]string{"no fault", "no MPA frame", "bad MPA CRC", "misplaced MPA marker", "invalid FPDU header"}[k]
}

// Fault is broken framing. It is reported only where the handshake was
// captured, since that alone says whether to expect markers and CRCs.
type Fault struct {
	// Origin is that of the FPDU.
	Origin
	Kind FaultKind
}
