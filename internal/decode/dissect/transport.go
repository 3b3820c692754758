package dissect

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

func lrhLayers(b []byte) []Field {
	var h lrh.LRH
	if h.DecodeFromBytes(b, gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	return []Field{group("LRH", 0, len(b),
		field("VL", 0, 1, dec(h.VL)),
		field("Version", 0, 1, dec(h.Version)),
		field("SL", 1, 1, dec(h.SL)),
		field("Next header", 1, 1, code(h.NextHeader)),
		field("DLID", 2, 2, dec(h.DLID)),
		field("Packet length", 4, 2, dec(h.PacketLength).means(words.Count(h.PacketBytes(), "byte"))),
		field("SLID", 6, 2, dec(h.SLID)),
	)}
}

func grhLayers(b []byte) []Field {
	var h grh.GRH
	if h.DecodeFromBytes(b, gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	return []Field{group("GRH", 0, len(b),
		field("Version", 0, 1, dec(h.Version)),
		field("Traffic class", 0, 2, dec(h.TrafficClass)),
		field("Flow label", 1, 3, hexa(h.FlowLabel)),
		field("Payload length", 4, 2, dec(h.PayloadLength)),
		field("Next header", 6, 1, hexa(h.NextHeader)),
		field("Hop limit", 7, 1, dec(h.HopLimit)),
		field("SGID", 8, 16, str(h.SGID)),
		field("DGID", 24, 16, str(h.DGID)),
	)}
}

// transportLayers describes the BTH and each extension header as a layer of its own.
func transportLayers(b []byte, p *packet.Packet) []Field {
	var h bth.BTH
	var headers bth.Headers
	if err := h.DecodeHeaders(b); p.IsDC() {
		headers, _ = h.DecodeDC(b, len(b)+int(p.PayloadLen)+int(h.PadCount)+bth.ICRCLen)
	} else if err == nil {
		headers = h.Opcode.Headers()
	}
	layers := []Field{group("BTH", 0, bth.BaseLen,
		field("Opcode", 0, 1, hexa(h.Opcode).means(p.OpcodeName())),
		field("Solicited event", 1, 1, flag(h.SolicitedEvent)),
		field("Migrated", 1, 1, flag(h.MigReq)),
		field("Pad count", 1, 1, dec(h.PadCount)),
		field("Version", 1, 1, dec(h.Version)),
		field("P_Key", 2, 2, hexa(h.PKey)),
		field("FECN", 4, 1, flag(h.FECN)),
		field("BECN", 4, 1, flag(h.BECN)),
		field("Dest QP", 5, 3, hexa(h.DestQP)),
		field("Ack request", 8, 1, flag(h.AckReq)),
		field("PSN", 9, 3, hexa(h.PSN)),
	)}
	if p.Has(packet.HasDCHeader) {
		layers = append(layers, group("DC", bth.BaseLen, bth.DCHeaderLen,
			field("Header", 0, bth.DCHeaderLen, raw(b[bth.BaseLen:][:bth.DCHeaderLen]))))
	}
	// The bits of Headers are in the order of the wire.
	for header := bth.HasDETH; header <= bth.HasIETH; header <<= 1 {
		if headers.Has(header) {
			layers = append(layers, extensionLayer(header, layers[len(layers)-1].End, &h))
		}
	}
	return layers
}

var (
	selectivities = map[uint8]string{0: "the range", 1: "the whole region"}
	placements    = map[uint8]string{1: "global visibility", 2: "persistence", 3: "global visibility and persistence"}
)

func extensionLayer(header bth.Headers, at int, h *bth.BTH) Field {
	switch header {
	case bth.HasDETH:
		return group("DETH", at, 8, field("Q_Key", 0, 4, hexa(h.DETH.QKey)), field("Source QP", 5, 3, hexa(h.DETH.SourceQP)))
	case bth.HasXRCETH:
		return group("XRCETH", at, 4, field("SRQ", 1, 3, hexa(h.XRCETH.SRQ)))
	case bth.HasFETH:
		return group("FETH", at, 4,
			field("Selectivity", 3, 1, dec(h.FETH.Selectivity).means(selectivities[h.FETH.Selectivity])),
			field("Placement", 3, 1, dec(h.FETH.Placement).means(placements[h.FETH.Placement])))
	case bth.HasRETH:
		return group("RETH", at, 16,
			field("Address", 0, 8, wide(h.RETH.Address)),
			field("R_Key", 8, 4, hexa(h.RETH.RKey)),
			field("Length", 12, 4, dec(h.RETH.Length)))
	case bth.HasAtomicETH:
		return group("AtomicETH", at, 28,
			field("Address", 0, 8, wide(h.AtomicETH.Address)),
			field("R_Key", 8, 4, hexa(h.AtomicETH.RKey)),
			field("Swap or add", 12, 8, wide(h.AtomicETH.SwapAdd)),
			field("Compare", 20, 8, wide(h.AtomicETH.Compare)))
	case bth.HasAETH:
		return aethLayer(at, h.AETH)
	case bth.HasAtomicAckETH:
		return group("AtomicAckETH", at, 8, field("Original", 0, 8, wide(h.AtomicAckETH.Original)))
	case bth.HasImmDt:
		return group("ImmDt", at, 4, field("Value", 0, 4, hexa(h.ImmDt)))
	}
	return group("IETH", at, 4, field("R_Key", 0, 4, hexa(h.IETH.RKey)))
}

func aethLayer(at int, h bth.AETH) Field {
	s := h.Syndrome
	fields := []Field{field("Syndrome", 0, 1, hexa(s).means(s.String()))}
	if credits, given := s.Credits(); given {
		fields = append(fields, field("Credits", 0, 1, dec(credits)))
	}
	if s.IsRNR() {
		fields = append(fields, field("RNR timer", 0, 1, dec(s.RNRTimer()).means(words.Duration(s.RNRTimer().Duration()))))
	}
	return group("AETH", at, 4, append(fields, field("MSN", 1, 3, dec(h.MSN)))...)
}

// checksumLayer gives the bytes in the order of the wire, as Wireshark does.
func checksumLayer(name string, b []byte, checked, good bool) Field {
	var value uint32
	for _, c := range b {
		value = value<<8 | uint32(c)
	}
	status := "unchecked"
	if checked && good {
		status = "good"
	} else if checked {
		status = "bad"
	}
	return group(name, 0, len(b), field("Value", 0, len(b), hexa(value)), note("Status", text(status)))
}
