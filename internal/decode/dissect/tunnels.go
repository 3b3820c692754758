package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

func greLayer(b []byte) Field {
	const hasChecksum, hasKey, hasSequence = 0x80, 0x20, 0x10
	fields := []Field{field("Flags", 0, 2, hexa(be.Uint16(b))), etherTypeAt(b, 2)}
	if at := 4; b[0]&hasKey != 0 {
		if b[0]&hasChecksum != 0 {
			at += 4
		}
		fields = append(fields, field("Key", at, 4, hexa(be.Uint32(b[at:]))))
	}
	if b[0]&hasSequence != 0 {
		fields = append(fields, uint32At("Sequence", b, len(b)-4))
	}
	return group("GRE", 0, len(b), fields...)
}

func vniAt(b []byte, at int) Field { return field("VNI", at, 3, dec(be.Uint32(b[at:])>>8)) }

func vxlanLayer(b []byte) Field { return group("VXLAN", 0, len(b), vniAt(b, 4)) }

func geneveLayer(b []byte) Field {
	const fixed = 8
	fields := []Field{field("Control", 1, 1, flag(b[1]&0x80 != 0)), etherTypeAt(b, 2), vniAt(b, 4)}
	if len(b) > fixed {
		fields = append(fields, field("Options", fixed, len(b)-fixed, raw(b[fixed:])))
	}
	return group("Geneve", 0, len(b), fields...)
}

func mplsLayer(b []byte) Field {
	const size = 4
	var labels []Field
	for at, bottom := 0, false; !bottom; at += size {
		entry := be.Uint32(b[at:])
		bottom = entry&0x100 != 0
		labels = append(labels, group("Entry", at, size,
			field("Label", 0, 3, dec(entry>>12)),
			field("Traffic class", 2, 1, dec(entry>>9&7)),
			field("TTL", 3, 1, dec(entry&0xff)),
		))
	}
	return group("MPLS", 0, len(b), list("Labels", labels))
}

// segmentFields lists the SRv6 segments of an IPv6 header, the last stop first.
func segmentFields(header []byte) []Field {
	const size = 16
	segments := packet.Segments(header)
	if len(segments) == 0 {
		return nil
	}
	var items []Field
	for at := offset(header, segments); len(items) < len(segments)/size; at += size {
		items = append(items, ipAt("Segment", header, at, size))
	}
	return []Field{list("Segments", items)}
}

// offset returns where part, which was sliced from whole, starts in it.
func offset(whole, part []byte) int { return cap(whole) - cap(part) }
