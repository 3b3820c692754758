package dissect

var erspanClocks = [...]string{"100 µs", "100 ns", "IEEE 1588", "the platform's own"}

func erspanLayer(b []byte) Field {
	const typeIISize = 8
	fields := []Field{
		field("Version", 0, 1, dec(b[0]>>4)),
		field("VLAN", 0, 2, dec(be.Uint16(b)&0xfff)),
		field("Priority", 2, 1, dec(b[2]>>5)),
		field("Truncated", 2, 1, flag(b[2]&4 != 0)),
		field("Session", 2, 2, dec(be.Uint16(b[2:])&0x3ff)),
	}
	if len(b) > typeIISize {
		clock := b[11] >> 1 & 3
		fields = append(fields, uint32At("Timestamp", b, 4),
			field("Egress", 11, 1, flag(b[11]&8 != 0)), field("Clock", 11, 1, dec(clock).means(erspanClocks[clock])))
	}
	return group("ERSPAN", 0, len(b), fields...)
}

func spectrumLayer(b []byte) Field {
	return group("Spectrum", 0, len(b), field("Header", 0, len(b), raw(b)))
}

var tzspTypes = map[uint8]string{0: "received", 1: "to transmit"}

func tzspLayer(b []byte) Field {
	const fixed = 4
	return group("TZSP", 0, len(b), field("Version", 0, 1, dec(b[0])), namedAt("Type", b, 1, tzspTypes),
		field("Tags", fixed, len(b)-fixed, raw(b[fixed:])))
}

func aristaLayer(b []byte) Field {
	const longSize = 14
	seconds, scale := uint16At("Seconds", b, 4), "TAI"
	if len(b) == longSize {
		seconds = uint32At("Seconds", b, 4)
	}
	if b[2] == 1 {
		scale = "UTC"
	}
	return group("Arista timestamp", 0, len(b), field("Version", 2, 2, hexa(be.Uint16(b[2:])).means(scale)),
		seconds, uint32At("Nanoseconds", b, len(b)-6), etherTypeAt(b, len(b)-2))
}

func vnTagLayer(b []byte) Field {
	return group("VN-Tag", 0, len(b),
		field("From bridge", 0, 1, flag(b[0]&0x80 != 0)),
		field("Destination", 0, 2, dec(be.Uint16(b)&0x3fff)),
		field("Source", 2, 2, dec(be.Uint16(b[2:])&0xfff)),
		etherTypeAt(b, 4),
	)
}
