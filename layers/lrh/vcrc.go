package lrh

import "encoding/binary"

const (
	vcrcPolynomial = 0xD008 // 0x100B, reflected
	stride         = 16
)

// vcrcTables[k][b] is the CRC of the byte b followed by k zero bytes.
var vcrcTables = func() (t [stride][256]uint16) {
	for b := range t[0] {
		crc := uint16(b)
		for range 8 {
			crc = crc>>1 ^ vcrcPolynomial*(crc&1)
		}
		t[0][b] = crc
	}
	for k := 1; k < stride; k++ {
		for b, crc := range t[k-1] {
			t[k][b] = crc>>8 ^ t[0][byte(crc)]
		}
	}
	return t
}()

// VCRC returns the variant CRC of a packet, given from its LRH to the end of its ICRC.
func VCRC(packet []byte) uint16 {
	t, d, crc := &vcrcTables, packet, uint16(0xFFFF)
	for ; len(d) >= stride; d = d[stride:] {
		// Only two of the sixteen lookups wait for the previous round.
		rest := t[13][d[2]] ^ t[12][d[3]] ^ t[11][d[4]] ^ t[10][d[5]] ^ t[9][d[6]] ^ t[8][d[7]] ^ t[7][d[8]] ^
			t[6][d[9]] ^ t[5][d[10]] ^ t[4][d[11]] ^ t[3][d[12]] ^ t[2][d[13]] ^ t[1][d[14]] ^ t[0][d[15]]
		crc ^= binary.LittleEndian.Uint16(d)
		crc = rest ^ (t[15][byte(crc)] ^ t[14][crc>>8])
	}
	for ; len(d) >= 4; d = d[4:] {
		crc ^= binary.LittleEndian.Uint16(d)
		crc = t[1][d[2]] ^ t[0][d[3]] ^ t[3][byte(crc)] ^ t[2][crc>>8]
	}
	for _, b := range d {
		crc = crc>>8 ^ t[0][byte(crc)^b]
	}
	return ^crc
}

// VerifyVCRC reports whether a packet, given from its LRH to the end of its VCRC, has the right one.
func VerifyVCRC(packet []byte) bool {
	end := len(packet) - VCRCLen
	return end >= Len && VCRC(packet[:end]) == binary.LittleEndian.Uint16(packet[end:])
}
