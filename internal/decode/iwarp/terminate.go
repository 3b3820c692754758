package iwarp

import "fmt"

// Cause is why a stream was terminated: the layer, the error type and the
// error code, a byte's two nibbles and the next byte as the RFCs lay them out.
type Cause uint16

// The causes that a diagnosis tells apart.
const (
	SourceInvalidSTag Cause = 0x0100
	SourceOutOfBounds Cause = 0x0101
	AccessDenied      Cause = 0x0102
	TaggedInvalidSTag Cause = 0x1100
	TaggedOutOfBounds Cause = 0x1101
	NoReceive         Cause = 0x1202
	MSNOutOfRange     Cause = 0x1203
	MessageTooLong    Cause = 0x1205
	CRCMismatch       Cause = 0x2002
	MarkerMismatch    Cause = 0x2003
	BadHandshake      Cause = 0x2004
	IRDTooSmall       Cause = 0x2006
	NoReadySignal     Cause = 0x2007
)

var causes = map[Cause]string{
	0x0000:            "local catastrophic error",
	SourceInvalidSTag: "invalid STag",
	SourceOutOfBounds: "base or bounds violation",
	AccessDenied:      "access rights violation",
	0x0103:            "the STag belongs to another stream",
	0x0104:            "the offset wraps",
	0x0109:            "the STag cannot be invalidated",
	0x01FF:            "unspecified protection error",
	0x0205:            "invalid RDMAP version",
	0x0206:            "unexpected opcode",
	0x0207:            "catastrophic error in this stream",
	0x0208:            "catastrophic error in the whole adapter",
	0x0209:            "the STag cannot be invalidated",
	0x02FF:            "unspecified operation error",
	0x1000:            "local catastrophic error",
	TaggedInvalidSTag: "invalid STag",
	TaggedOutOfBounds: "base or bounds violation",
	0x1102:            "the STag belongs to another stream",
	0x1103:            "the offset wraps",
	0x1104:            "invalid DDP version",
	0x1201:            "invalid queue number",
	NoReceive:         "no buffer available",
	MSNOutOfRange:     "MSN out of range",
	0x1204:            "invalid message offset",
	MessageTooLong:    "message too long for the buffer",
	0x1206:            "invalid DDP version",
	0x2001:            "the TCP connection was lost",
	CRCMismatch:       "bad CRC",
	MarkerMismatch:    "a marker and the FPDU length disagree",
	BadHandshake:      "invalid MPA request or reply",
	0x2005:            "local catastrophic error",
	IRDTooSmall:       "too few inbound READs (IRD)",
	NoReadySignal:     "no ready-to-receive signal in common",
}

// Numbers returns the three values as a kernel logs them.
func (c Cause) Numbers() (layer, errorType, code uint8) {
	return uint8(c >> 12), uint8(c >> 8 & 0x0F), uint8(c)
}

// Layer is "RDMAP", "DDP" or "MPA".
func (c Cause) Layer() string {
	layer, _, _ := c.Numbers()
	if names := [...]string{"RDMAP", "DDP", "MPA"}; int(layer) < len(names) {
		return names[layer]
	}
	return fmt.Sprintf("layer %d", layer)
}

// String gives the cause in words, without its layer.
func (c Cause) String() string {
	if text, ok := causes[c]; ok {
		return text
	}
	_, errorType, code := c.Numbers()
	return fmt.Sprintf("error type %d, code %d", errorType, code)
}

// Protection reports whether the cause is an access to memory that was not allowed.
func (c Cause) Protection() bool {
	const ddpVersion = 0x1104
	return c>>8 == SourceInvalidSTag>>8 || c>>8 == TaggedInvalidSTag>>8 && c != ddpVersion
}

func (c Cause) defined() bool { return causes[c] != "" }

// Swapped exchanges the layer and the error type.
func (c Cause) Swapped() Cause { return c&0x0F00<<4 | c&0xF000>>4 | c&0xFF }

// Terminate is the body of the message that ends a stream for an error.
type Terminate struct {
	Cause Cause
	// Swapped says that the layer and type came in each other's place, as Linux's
	// siw sends them from a little-endian host. Cause is what the sender meant.
	Swapped bool
	// Ambiguous says that Cause.Swapped() would fit the bytes too, had siw sent them.
	Ambiguous bool
	// Offender is the header of the segment at fault, if HasOffender.
	HasOffender bool
	Offender    Header
}

// ParseTerminate decodes the Head of a Terminate. It fails if the capture cut the cause off.
func ParseTerminate(b []byte) (t Terminate, ok bool) {
	const (
		flagsAt, offenderAt = 2, 6
		// siw's bit fields also put the three flags at the other end of their byte.
		standardFlags, standardHeader = 0xE0, 0x40
		siwFlags, siwHeader           = 0x07, 0x02
	)
	if len(b) <= flagsAt {
		return t, false
	}
	t.Cause = Cause(be.Uint16(b))
	flags, other := b[flagsAt], t.Cause.Swapped()
	switch {
	case flags&standardFlags != 0:
	case flags&siwFlags != 0, !t.Cause.defined() && other.defined():
		t.Cause, t.Swapped = other, other != t.Cause
	default:
		t.Ambiguous = other != t.Cause && other.defined()
	}
	if flags&(standardHeader|siwHeader) != 0 && len(b) > offenderAt {
		t.HasOffender = t.Offender.parse(b[offenderAt:])
	}
	return t, true
}

// String gives text such as "DDP: no buffer available".
func (t Terminate) String() string { return t.Cause.Layer() + ": " + t.Cause.String() }
