package capture

import (
	"fmt"
	"time"
)

// pcapng block types.
const (
	blockSection        = 0x0A0D0D0A
	blockInterface      = 1
	blockObsoletePacket = 2
	blockSimplePacket   = 3
	blockNames          = 4
	blockStatistics     = 5
	blockPacket         = 6
	blockJournal        = 9
	blockSecrets        = 10
	blockSysdig         = 0x204
	blockSysdigV2       = 0x216
	blockSysdigV2Large  = 0x221
	blockCustom         = 0xBAD
	blockCustomNoCopy   = 0x40000BAD
)

const (
	byteOrderMagic = 0x1A2B3C4D
	// A block is its type, its length, a body, and its length again.
	blockHeadLen = 8
	blockTailLen = 4
	minBlockLen  = blockHeadLen + blockTailLen
	// The fixed parts of bodies.
	sectionLen      = 16
	packetLen       = 20
	simplePacketLen = 4
)

// pcapng reads the block format (draft-ietf-opsawg-pcapng).
type pcapng struct {
	order      order
	interfaces []iface // of this section
	earlier    int     // how many interfaces the sections before it had
	// last is the latest frame's time, which stands in where a block has none.
	last time.Time
}

func isPcapng(head []byte) bool {
	return len(head) >= magicLen && order{}.u32(head) == blockSection
}

func newPcapng(w *window) (*pcapng, error) {
	head := w.peek(blockHeadLen + sectionLen)
	if len(head) < blockHeadLen+sectionLen {
		return nil, unreadable("the file is cut short in its pcapng header")
	}
	o, ok := sectionOrder(head)
	if !ok {
		return nil, fmt.Errorf("%w: %s", ErrFormat, describe(head))
	}
	if major := o.u16(head[12:]); major != 1 {
		return nil, unreadable(fmt.Sprintf("pcapng version %d is unknown", major))
	}
	return &pcapng{order: o, last: time.Unix(0, 0).UTC()}, nil
}

func sectionOrder(block []byte) (order, bool) {
	o := order{big: block[blockHeadLen] == byteOrderMagic>>24}
	return o, o.u32(block[blockHeadLen:]) == byteOrderMagic
}

// orderOf returns the byte order of a block: a section header has its own.
func (p *pcapng) orderOf(block []byte) (order, bool) {
	if isPcapng(block) {
		return sectionOrder(block)
	}
	return p.order, true
}

func (p *pcapng) scan(s *scan) stop {
	data, at := s.data, 0
	for !s.batch.full() {
		if len(data)-at < minBlockLen {
			return stop{at: at, need: minBlockLen}
		}
		block := data[at:]
		o, ok := p.order, true
		kind := o.u32(block)
		if kind == blockSection {
			o, ok = sectionOrder(block)
		}
		size := o.u32(block[4:])
		switch {
		case !ok || size < minBlockLen || size%4 != 0:
			return stop{at: at, corrupt: "a block header is corrupt"}
		case size > maxBlock:
			return stop{at: at, corrupt: tooLarge("block", size, maxBlock)}
		case len(block) < int(size):
			return stop{at: at, need: int(size)}
		case o.u32(block[size-blockTailLen:]) != size:
			return stop{at: at, corrupt: "a block's two lengths disagree"}
		}
		p.order = o
		if fault := p.block(s, kind, at+blockHeadLen, block[blockHeadLen:size-blockTailLen]); fault != "" {
			s.ledger.note(Damage{Frame: s.number + 1, Offset: s.offset + int64(at), Skipped: int64(size), Reason: fault, Resumed: true})
		}
		at += int(size)
	}
	return stop{at: at}
}

// block takes in the body at s.data[at:], or says what is wrong with it.
func (p *pcapng) block(s *scan, kind uint32, at int, body []byte) (fault string) {
	switch kind {
	case blockPacket, blockObsoletePacket:
		return p.packet(s, kind, at, body)
	case blockSimplePacket:
		return p.simplePacket(s, at, body)
	case blockSection:
		p.earlier += len(p.interfaces)
		p.interfaces = p.interfaces[:0]
	case blockInterface:
		return p.addInterface(body)
	case blockNames:
		p.names(&s.ledger, body)
	case blockStatistics:
		p.statistics(s, body)
	case blockJournal, blockCustom, blockCustomNoCopy, blockSysdig, blockSysdigV2, blockSysdigV2Large:
		// No packets, but Wireshark gives each a frame number.
		s.number++
	}
	return ""
}

const (
	shortPacketBlock = "a packet block is shorter than its packet"
	unknownInterface = "a packet names an interface that has no usable description"
)

func (p *pcapng) packet(s *scan, kind uint32, at int, body []byte) (fault string) {
	if len(body) < packetLen {
		return shortPacketBlock
	}
	o := p.order
	id, captured, length := o.u32(body), o.u32(body[12:]), o.u32(body[16:])
	if kind == blockObsoletePacket {
		id = uint32(o.u16(body))
	}
	in := p.lookUp(id)
	switch {
	case in == nil:
		return unknownInterface
	case captured > maxPacket:
		return tooLarge("packet", captured, maxPacket)
	case int(captured) > len(body)-packetLen:
		return shortPacketBlock
	}
	if t, ok := in.time(uint64(o.u32(body[4:]))<<32 | uint64(o.u32(body[8:]))); ok {
		p.last = t
	}
	f := s.emit(at+packetLen, at+packetLen+int(captured), int(min(length, maxLength)), in.link)
	f.Time, f.Interface = p.last, p.earlier+int(id)
	if in.link == LinkERF && len(f.Data) >= erfHeaderLen {
		erfHeader(f.Data).countLoss(s)
	}
	if options := body[packetLen+padded(int(captured)):]; len(options) > 0 && kind == blockPacket {
		p.packetOptions(s, in, options)
	}
	return ""
}

func (p *pcapng) simplePacket(s *scan, at int, body []byte) (fault string) {
	in := p.lookUp(0)
	switch {
	case in == nil:
		return unknownInterface
	case len(body) < simplePacketLen:
		return shortPacketBlock
	}
	length := p.order.u32(body)
	captured := min(length, uint32(len(body)-simplePacketLen))
	if in.snapLen != 0 {
		captured = min(captured, in.snapLen)
	}
	if captured > maxPacket {
		return tooLarge("packet", captured, maxPacket)
	}
	at += simplePacketLen
	f := s.emit(at, at+int(captured), int(min(length, maxLength)), in.link)
	f.Time, f.Interface = p.last, p.earlier
	return ""
}

func padded(n int) int { return (n + 3) &^ 3 }

// startsRecord looks for a common type of block whose two lengths agree.
func (p *pcapng) startsRecord(w *window) bool {
	head := w.peek(minBlockLen)
	if len(head) < minBlockLen {
		return false
	}
	o, ok := p.orderOf(head)
	switch o.u32(head) {
	case blockSection, blockInterface, blockObsoletePacket, blockSimplePacket, blockNames, blockStatistics, blockPacket, blockSecrets:
	default:
		return false
	}
	size := o.u32(head[4:])
	if !ok || size <= minBlockLen || size%4 != 0 || size > maxBlock {
		return false
	}
	block := w.peek(int(size))
	return len(block) >= int(size) && o.u32(block[size-blockTailLen:]) == size
}
