package packet

// Neighbor is an ARP message, or an IPv6 neighbour solicitation or advertisement.
//
// In a request Sender asks for Target. In a reply Sender is the address that was
// resolved and Target is who is told. Either way MAC belongs to Sender; it is
// zero on links that have no Ethernet addresses.
type Neighbor struct {
	Reply          bool
	Sender, Target Addr
	MAC            MAC
}

const (
	arpRequest = 1
	arpReply   = 2

	ndSolicitation  = 135
	ndAdvertisement = 136
	ndSize          = 24
	ndSourceMAC     = 1
	ndTargetMAC     = 2
)

// Neighbor decodes a KindNeighbor packet.
func (p *Packet) Neighbor() (Neighbor, bool) {
	if p.Kind != KindNeighbor || len(p.Payload) == 0 {
		return Neighbor{}, false
	}
	// No ARP hardware type starts with either of these bytes.
	if kind := p.Payload[0]; kind == ndSolicitation || kind == ndAdvertisement {
		return p.neighborDiscovery()
	}
	return parseARP(p.Payload)
}

func parseARP(b []byte) (Neighbor, bool) {
	const fixed, ipSize = 8, 4
	if len(b) < fixed || be.Uint16(b[2:]) != etherIPv4 || b[5] != ipSize {
		return Neighbor{}, false
	}
	hardware, operation := int(b[4]), be.Uint16(b[6:])
	if len(b) < fixed+2*(hardware+ipSize) || operation != arpRequest && operation != arpReply {
		return Neighbor{}, false
	}
	n := Neighbor{
		Reply:  operation == arpReply,
		Sender: addrOf4(b[fixed+hardware:]),
		Target: addrOf4(b[fixed+2*hardware+ipSize:]),
	}
	if hardware == len(n.MAC) {
		n.MAC = MAC(b[fixed:])
	}
	return n, true
}

func (p *Packet) neighborDiscovery() (Neighbor, bool) {
	b := p.Payload
	if len(b) < ndSize {
		return Neighbor{}, false
	}
	n := Neighbor{Sender: p.Src, Target: addrOf16(b[8:]), MAC: p.SrcMAC}
	wanted := byte(ndSourceMAC)
	if b[0] == ndAdvertisement {
		n.Reply, n.Sender, n.Target = true, n.Target, p.Dst
		wanted = ndTargetMAC
	}
	for options := b[ndSize:]; len(options) >= 8 && options[1] != 0; {
		if options[0] == wanted && options[1] == 1 {
			n.MAC = MAC(options[2:])
		}
		options = options[min(len(options), 8*int(options[1])):]
	}
	return n, true
}

// ICMPKind is the reason that an ICMP or ICMPv6 error gives.
type ICMPKind uint8

// The reasons.
const (
	TooBig ICMPKind = iota + 1
	TimeExceeded
	Unreachable
	Prohibited
	PortUnreachable
)

// String returns the reason in words.
func (k ICMPKind) String() string {
	switch k {
	case TooBig:
		return "packet too big"
	case TimeExceeded:
		return "time exceeded"
	case Unreachable:
		return "destination unreachable"
	case Prohibited:
		return "administratively prohibited"
	case PortUnreachable:
		return "port unreachable"
	}
	return "no error"
}

// ICMPError is an ICMP or ICMPv6 error. The addresses, protocol and ports are
// those of the packet it quotes; the ports are 0 if the quote lacks them.
type ICMPError struct {
	Kind             ICMPKind
	MTU              int // with TooBig
	Src, Dst         Addr
	Protocol         uint8
	SrcPort, DstPort uint16
}

const icmpSize = 8

// ICMPError decodes a KindICMP packet that reports an error.
func (p *Packet) ICMPError() (ICMPError, bool) {
	if p.Kind != KindICMP || len(p.Payload) < icmpSize {
		return ICMPError{}, false
	}
	parse := parseICMPv6
	if p.Src.IP().Is4() {
		parse = parseICMPv4
	}
	e, transport := parse(p.Payload[:icmpSize], p.Payload[icmpSize:])
	if e.Kind == 0 {
		return ICMPError{}, false
	}
	if len(transport) >= 4 && (e.Protocol == protocolUDP || e.Protocol == protocolTCP) {
		e.SrcPort, e.DstPort = be.Uint16(transport), be.Uint16(transport[2:])
	}
	return e, true
}

func parseICMPv4(header, quote []byte) (e ICMPError, transport []byte) {
	const unreachable, timeExceeded = 3, 11
	if len(quote) < ipv4Size || quote[0]>>4 != 4 {
		return ICMPError{}, nil
	}
	e = ICMPError{Src: addrOf4(quote[12:]), Dst: addrOf4(quote[16:]), Protocol: quote[9]}
	switch kind, code := header[0], header[1]; {
	case kind == timeExceeded && code == 0:
		e.Kind = TimeExceeded
	case kind != unreachable:
	case code == 3:
		e.Kind = PortUnreachable
	case code == 4:
		e.Kind, e.MTU = TooBig, int(be.Uint16(header[6:]))
	case code == 9 || code == 10 || code == 13:
		e.Kind = Prohibited
	default:
		e.Kind = Unreachable
	}
	return e, quote[min(len(quote), max(ipv4Size, 4*int(quote[0]&0xf))):]
}

func parseICMPv6(header, quote []byte) (e ICMPError, transport []byte) {
	const unreachable, tooBig, timeExceeded = 1, 2, 3
	if len(quote) < ipv6Size || quote[0]>>4 != 6 {
		return ICMPError{}, nil
	}
	e = ICMPError{Src: addrOf16(quote[8:]), Dst: addrOf16(quote[24:]), Protocol: quote[6]}
	switch kind, code := header[0], header[1]; {
	case kind == tooBig:
		e.Kind, e.MTU = TooBig, int(be.Uint32(header[4:]))
	case kind == timeExceeded && code == 0:
		e.Kind = TimeExceeded
	case kind != unreachable:
	case code == 4:
		e.Kind = PortUnreachable
	case code == 1 || code == 5 || code == 6:
		e.Kind = Prohibited
	default:
		e.Kind = Unreachable
	}
	return e, quote[ipv6Size:]
}

// Pause is a priority flow control frame or a global pause frame. A quantum is
// 512 bit times, and 0 quanta lift the pause.
type Pause struct {
	// Global is a pause of the whole link. It is given as a pause of every class.
	Global  bool
	Classes uint8 // bit n is set if Quanta[n] applies to priority n
	Quanta  [8]uint16
}

const (
	pauseGlobal   = 0x0001
	pausePriority = 0x0101
)

// Pause decodes a KindPause packet.
func (p *Packet) Pause() (Pause, bool) {
	if p.Kind != KindPause {
		return Pause{}, false
	}
	return parsePause(p.Payload)
}

func parsePause(b []byte) (Pause, bool) {
	var pause Pause
	switch {
	case len(b) >= 4 && be.Uint16(b) == pauseGlobal:
		pause.Global, pause.Classes = true, 0xff
		for class := range pause.Quanta {
			pause.Quanta[class] = be.Uint16(b[2:])
		}
	case len(b) >= 4+2*len(pause.Quanta) && be.Uint16(b) == pausePriority:
		pause.Classes = b[3]
		for class := range pause.Quanta {
			pause.Quanta[class] = be.Uint16(b[4+2*class:])
		}
	default:
		return Pause{}, false
	}
	return pause, true
}
