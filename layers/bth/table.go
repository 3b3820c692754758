package bth

import "slices"

// Headers is a set of extension headers.
type Headers uint16

// The extension headers, in the order in which they follow the base header.
const (
	HasRDETH Headers = 1 << iota
	HasDETH
	HasXRCETH
	HasFETH
	HasRETH
	HasAtomicETH
	HasAETH
	HasAtomicAckETH
	HasImmDt
	HasIETH
)

// Has reports whether h holds every header of want.
func (h Headers) Has(want Headers) bool { return h&want == want }

const (
	wordLen         = 4 // RDETH, XRCETH, FETH, AETH, ImmDt and IETH
	dethLen         = 8
	rethLen         = 16
	atomicETHLen    = 28
	atomicAckETHLen = 8
)

var extensionLens = map[Headers]uint8{
	HasRDETH: wordLen, HasDETH: dethLen, HasXRCETH: wordLen, HasFETH: wordLen, HasRETH: rethLen,
	HasAtomicETH: atomicETHLen, HasAETH: wordLen, HasAtomicAckETH: atomicAckETHLen,
	HasImmDt: wordLen, HasIETH: wordLen,
}

var (
	everyTransport    = []Transport{RC, UC, RD, UD, XRC}
	allButUD          = []Transport{RC, UC, RD, XRC}
	reliable          = []Transport{RC, RD, XRC}
	reliableConnected = []Transport{RC, XRC}
)

var operations = [...]struct {
	name       string
	headers    Headers
	transports []Transport
}{
	SendFirst:          {"SEND First", 0, allButUD},
	SendMiddle:         {"SEND Middle", 0, allButUD},
	SendLast:           {"SEND Last", 0, allButUD},
	SendLastImm:        {"SEND Last with immediate", HasImmDt, allButUD},
	SendOnly:           {"SEND Only", 0, everyTransport},
	SendOnlyImm:        {"SEND Only with immediate", HasImmDt, everyTransport},
	WriteFirst:         {"WRITE First", HasRETH, allButUD},
	WriteMiddle:        {"WRITE Middle", 0, allButUD},
	WriteLast:          {"WRITE Last", 0, allButUD},
	WriteLastImm:       {"WRITE Last with immediate", HasImmDt, allButUD},
	WriteOnly:          {"WRITE Only", HasRETH, allButUD},
	WriteOnlyImm:       {"WRITE Only with immediate", HasRETH | HasImmDt, allButUD},
	ReadRequest:        {"READ request", HasRETH, reliable},
	ReadResponseFirst:  {"READ response First", HasAETH, reliable},
	ReadResponseMiddle: {"READ response Middle", 0, reliable},
	ReadResponseLast:   {"READ response Last", HasAETH, reliable},
	ReadResponseOnly:   {"READ response Only", HasAETH, reliable},
	Acknowledge:        {"Acknowledge", HasAETH, reliable},
	AtomicAcknowledge:  {"ATOMIC Acknowledge", HasAETH | HasAtomicAckETH, reliable},
	CompareSwap:        {"CompareSwap", HasAtomicETH, reliable},
	FetchAdd:           {"FetchAdd", HasAtomicETH, reliable},
	Resync:             {"RESYNC", 0, []Transport{RD}},
	SendLastInvalidate: {"SEND Last with invalidate", HasIETH, reliableConnected},
	SendOnlyInvalidate: {"SEND Only with invalidate", HasIETH, reliableConnected},
	Flush:              {"FLUSH", HasFETH | HasRETH, reliable},
	AtomicWrite:        {"ATOMIC WRITE", HasRETH, reliable},
}

// opcodeInfo is four bytes, so that the whole table fills 16 cache lines.
type opcodeInfo struct {
	headers   Headers
	headerLen uint8
	operation Operation
}

var opcodes = func() (table [256]opcodeInfo) {
	for i := range table {
		table[i] = describe(Opcode(i).Transport(), Operation(i&0x1F))
	}
	return table
}()

func describe(t Transport, op Operation) opcodeInfo {
	if int(op) >= len(operations) || !slices.Contains(operations[op].transports, t) {
		return opcodeInfo{headerLen: BaseLen, operation: NoOperation}
	}
	info := opcodeInfo{headers: transportHeaders(t, op) | operations[op].headers, headerLen: BaseLen, operation: op}
	for header, size := range extensionLens {
		if info.headers.Has(header) {
			info.headerLen += size
		}
	}
	return info
}

func transportHeaders(t Transport, op Operation) Headers {
	switch {
	case t == UD:
		return HasDETH
	case t == RD && op.IsResponse():
		return HasRDETH
	case t == RD:
		return HasRDETH | HasDETH
	case t == XRC && !op.IsResponse():
		return HasXRCETH
	}
	return 0
}
