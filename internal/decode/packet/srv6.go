package packet

const (
	srhSize        = 8
	srhRoutingType = 4
	segmentSize    = 16
)

// Segments returns the SRv6 segment list (RFC 8754) among an IPv6 header's
// extensions: addresses of 16 bytes, of which the first is the last stop.
func Segments(header []byte) []byte {
	next, b := header[6], header[ipv6Size:]
	for (next == protocolHopByHop || next == protocolDestOptions) && len(b) >= srhSize {
		next, b = b[0], b[min(len(b), 8+8*int(b[1])):]
	}
	if next != protocolRouting || len(b) < srhSize || b[2] != srhRoutingType {
		return nil
	}
	end := srhSize + segmentSize*(int(b[4])+1)
	if end > min(len(b), 8+8*int(b[1])) {
		return nil
	}
	return b[srhSize:end]
}
