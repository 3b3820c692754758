package synth

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

const (
	tcpLen = 20
	mss    = 1448

	flagSYN = 0x02
	flagACK = 0x10
)

// stream is a TCP connection.
type stream struct {
	client, server side
	opened         bool
}

type side struct {
	route
	seq uint32
}

func streams(count, hosts int, port uint16) []stream {
	all := make([]stream, count)
	for n := range all {
		client, server := hostPair(n, hosts)
		from, seq := uint16(32768+n/(hosts*hosts)), uint32(n)*2654435761
		all[n].client = side{route{client, server, from, port, 0, true}, seq}
		all[n].server = side{route{server, client, port, from, 0, false}, ^seq}
	}
	return all
}

func (t *tap) segment(from, to *side, flags byte, payload []byte) {
	const window, checksumAt = 0xFFFF, ethernetLen + ipv4Len + 16
	var ack uint32
	if flags&flagACK != 0 {
		ack = to.seq
	}
	f := t.startIP(&from.route, protocolTCP, tcpLen+len(payload))
	f = be.AppendUint32(be.AppendUint32(f, from.seq), ack)
	f = be.AppendUint16(append(f, tcpLen/4<<4, flags), window)
	f = append(append(f, 0, 0, 0, 0), payload...)
	// The addresses end the IP header, so the sum can run on from them.
	addresses := f[ethernetLen+ipv4Len-8:]
	be.PutUint16(f[checksumAt:], checksum(uint64(protocolTCP+tcpLen+len(payload)), addresses))
	t.frame = f
	t.record(&from.route, f)
	from.seq += uint32(len(payload))
	if flags&flagSYN != 0 {
		from.seq++
	}
}

// open shakes hands if that is still to be done, and tells whether it was.
func (s *stream) open(t *tap) bool {
	if s.opened {
		return false
	}
	t.segment(&s.client, &s.server, flagSYN, nil)
	t.segment(&s.server, &s.client, flagSYN|flagACK, nil)
	t.segment(&s.client, &s.server, flagACK, nil)
	s.opened = true
	return true
}

// upload sends data from the client, and has it acknowledged.
func (s *stream) upload(t *tap, data []byte) {
	for part := range slices.Chunk(data, mss) {
		t.segment(&s.client, &s.server, flagACK, part)
	}
	t.segment(&s.server, &s.client, flagACK, nil)
}

// ciphertext stands for traffic that means nothing to us.
func ciphertext(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

const httpsPort = 443

func otherTCP(t *tap) {
	data := ciphertext(2 * mss)
	inTurn(t, streams(100_000, 200, httpsPort), func(s *stream, t *tap) {
		s.open(t)
		s.upload(t, data)
	})
}

func mostlyOther(t *tap) {
	const period, statsdPort = 100, 8125
	pairs, others, data := queuePairs(64, 4, scattered), streams(1000, 16, httpsPort), ciphertext(200)
	for round, n := 0, 0; t.open(); round++ {
		pairs[round%len(pairs)].exchange(t)
		for end := max(t.left-(period-2), 0); t.left > end; n++ {
			s := &others[n%len(others)]
			s.open(t)
			s.upload(t, data)
			udp := s.client.route
			udp.dstPort = statsdPort
			t.record(&udp, t.datagram(&udp, data[:80]))
		}
	}
}

func iwarp(t *tap) {
	// Each asks for a CRC, in revision 1, without private data (RFC 5044, section 7.1).
	request, reply := []byte("MPA ID Req Frame\x40\x01\x00\x00"), []byte("MPA ID Rep Frame\x40\x01\x00\x00")
	write := iwarpWrite(ciphertext(4096))
	inTurn(t, streams(64, 4, servicePort), func(s *stream, t *tap) {
		if s.open(t) {
			t.segment(&s.client, &s.server, flagACK, request)
			t.segment(&s.server, &s.client, flagACK, reply)
		}
		s.upload(t, write)
	})
}

// iwarpWrite frames an RDMA Write of whole words as one FPDU.
func iwarpWrite(data []byte) []byte {
	const taggedLen, taggedLastVersion1, version1Write, stag = 14, 0xC1, 0x40, 0x1234
	f := be.AppendUint16(nil, uint16(taggedLen+len(data)))
	f = be.AppendUint32(append(f, taggedLastVersion1, version1Write), stag)
	f = append(be.AppendUint64(f, 1<<40), data...)
	return binary.LittleEndian.AppendUint32(f, crc32.Checksum(f, crc32.MakeTable(crc32.Castagnoli)))
}
