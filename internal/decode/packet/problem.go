package packet

// Problem says why a packet is KindMalformed.
type Problem uint8

// The problems. A header that the capture cut is not one of them.
const (
	NoProblem Problem = iota
	ShortFrame
	BadIPHeader
	BadIPLength
	BadUDPLength
	BadTCPHeader
	BadGRH
	BadLRHLength
	BadRecordLength
	ShortRDMA
	Fragmented
	TunnelTooDeep
)

var problemText = [...]string{
	NoProblem:       "no problem",
	ShortFrame:      "the frame ends inside a header",
	BadIPHeader:     "the IP version or header length is wrong",
	BadIPLength:     "the IP length is less than the headers it must hold",
	BadUDPLength:    "the UDP length disagrees with the IP length",
	BadTCPHeader:    "the TCP header length is wrong",
	BadGRH:          "the next header of the GRH is not a BTH",
	BadLRHLength:    "the LRH packet length is less than the headers it must hold",
	BadRecordLength: "the length of the record disagrees with the LRH, so the capture is damaged",
	ShortRDMA:       "the packet is too short for its opcode's headers, pad and ICRC",
	Fragmented:      "the RoCE v2 packet is an IP fragment, which receivers drop",
	TunnelTooDeep:   "tunnels or VLAN tags are nested too deeply",
}

// String names the problem in words that can follow "malformed: ".
func (p Problem) String() string {
	if int(p) < len(problemText) {
		return problemText[p]
	}
	return "unknown problem"
}
