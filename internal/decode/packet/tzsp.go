package packet

const (
	portTZSP = 37008

	tzspSize     = 4
	tzspVersion  = 1
	tzspTransmit = 1 // the types above it carry no frame
	tzspEthernet = 1

	tzspPad = 0
	tzspEnd = 1
)

// tzsp decodes the TaZmen Sniffer Protocol, and reports false if b is something
// else. That is common, since hosts also hand out its port to any socket.
func (d *Decoder) tzsp(b []byte, p *Packet) bool {
	if len(b) < tzspSize || b[0] != tzspVersion || b[1] > tzspTransmit || be.Uint16(b[2:]) != tzspEthernet {
		return false
	}
	for at := tzspSize; at+1 < len(b); {
		switch b[at] {
		case tzspEnd:
			d.mark(LayerTZSP, b[:at+1])
			d.mirrored(b[at+1:], p)
			return true
		case tzspPad:
			at++
		default:
			at += 2 + int(b[at+1])
		}
	}
	return false
}
