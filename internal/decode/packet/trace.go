package packet

// Layer names a part of a frame.
type Layer uint8

// The layers.
const (
	LayerERF Layer = iota + 1
	LayerSLL
	LayerSLL2
	LayerEthernet
	LayerVLAN
	LayerVNTag
	LayerArista // its timestamp header
	LayerMPLS   // the whole stack, and a control word
	LayerIPv4
	LayerIPv6 // with its extension headers
	LayerGRE
	LayerERSPAN
	LayerSpectrum
	LayerTZSP
	LayerVXLAN
	LayerGeneve
	LayerSFlow // the datagram's header; the samples are LayerPayload
	LayerUDP
	LayerTCP
	LayerARP
	LayerICMP
	LayerICMPv6
	LayerPause
	LayerLRH
	LayerGRH
	LayerBTH     // with its extension headers
	LayerPayload // of an RDMA, TCP or UDP packet; may be empty
	LayerICRC
	LayerVCRC
)

// Span is where a layer lies in its frame: Frame.Data[Start:End].
type Span struct {
	Layer      Layer
	Start, End int
}

// Trace tells where the layers of the last decoded frame lie.
type Trace struct {
	// Spans are in the frame's order and never overlap. A header that was cut
	// or is malformed has none.
	Spans []Span
	// Tunnels has, for each tunnel from the outermost on, how many spans precede its contents.
	Tunnels []int
	// SrcGID and DstGID come from the GRH, which on InfiniBand a Packet leaves out.
	SrcGID, DstGID Addr

	frameCap int
}

// Find returns the innermost span of a layer. User data starts where
// LayerPayload does, unless the packet is a MAD.
func (t *Trace) Find(layer Layer) (Span, bool) {
	for i := len(t.Spans) - 1; i >= 0; i-- {
		if t.Spans[i].Layer == layer {
			return t.Spans[i], true
		}
	}
	return Span{}, false
}

func (t *Trace) reset(frame []byte) {
	*t = Trace{Spans: t.Spans[:0], Tunnels: t.Tunnels[:0], frameCap: cap(frame)}
}

// add takes part's offset from its capacity, which spares the decoder from
// carrying offsets. It holds as long as no slice of the frame has its capacity cut.
func (t *Trace) add(layer Layer, part []byte) {
	start := t.frameCap - cap(part)
	t.Spans = append(t.Spans, Span{layer, start, start + len(part)})
}
