package socket

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

const (
	macsSize = 12
	tagSize  = 4
)

// socket reads a TPACKET_V3 ring: blocks of frames that the kernel hands over in turn.
type socket struct {
	fd, index int
	info      source.Info
	// loopback interfaces show each frame twice, going out and coming in.
	loopback        bool
	down, noCarrier bool

	ring  []byte
	block int // the block being read, or awaited
	frame int // the offset of its next frame
	left  int // how many of its frames are unread
	// dropsAfter counts, for each block, the frames that were lost behind it.
	dropsAfter []uint64
}

// Read implements [source.Source].
func (s *socket) Read(b *source.Batch) error {
	if s.left == 0 && !s.ready(s.block) {
		if err := s.await(b); err != nil {
			return err
		}
	}
	if err := s.countDrops(b); err != nil {
		return err
	}
	for !b.Full() && (s.left > 0 || s.ready(s.block)) {
		s.readBlock(b)
	}
	return nil
}

// countDrops places new drops where they happened: the kernel drops when the
// ring is full, and so behind all that is waiting in it.
func (s *socket) countDrops(b *source.Batch) error {
	// Reading the counters resets them.
	stats, err := unix.GetsockoptTpacketStatsV3(s.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return fmt.Errorf("%s: cannot read the drop count: %w", s.info.Name, err)
	}
	if stats.Drops == 0 || !s.ready(s.block) {
		b.Drop(0, uint64(stats.Drops))
		return nil
	}
	newest := s.block
	for s.after(newest) != s.block && s.ready(s.after(newest)) {
		newest = s.after(newest)
	}
	s.dropsAfter[newest] += uint64(stats.Drops)
	return nil
}

func (s *socket) after(block int) int { return (block + 1) % len(s.dropsAfter) }

func (s *socket) header(block int) *unix.TpacketHdrV1 {
	return (*unix.TpacketHdrV1)(unsafe.Pointer(&(*unix.TpacketBlockDesc)(unsafe.Pointer(&s.ring[block*blockSize])).Hdr))
}

func (s *socket) ready(block int) bool {
	return atomic.LoadUint32(&s.header(block).Block_status)&unix.TP_STATUS_USER != 0
}

func (s *socket) readBlock(b *source.Batch) {
	header := s.header(s.block)
	if s.left == 0 {
		s.left, s.frame = int(header.Num_pkts), s.block*blockSize+int(header.Offset_to_first_pkt)
	}
	for ; s.left > 0 && !b.Full(); s.left-- {
		s.frame += s.readFrame(b)
	}
	if s.left == 0 {
		atomic.StoreUint32(&header.Block_status, unix.TP_STATUS_KERNEL)
		b.Drop(0, s.dropsAfter[s.block])
		s.dropsAfter[s.block], s.block = 0, s.after(s.block)
	}
}

// readFrame returns the distance to the next frame.
func (s *socket) readFrame(b *source.Batch) int {
	h := (*unix.Tpacket3Hdr)(unsafe.Pointer(&s.ring[s.frame]))
	address := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&s.ring[s.frame+unix.SizeofTpacket3Hdr]))
	if s.loopback && address.Pkttype == unix.PACKET_OUTGOING {
		return int(h.Next_offset)
	}
	start, length := s.frame+int(h.Mac), int(h.Len)
	data := s.ring[start : start+int(h.Snaplen)]
	if h.Status&unix.TP_STATUS_VLAN_VALID != 0 && len(data) >= macsSize {
		data, length = s.ring[start-tagSize:start+len(data)], length+tagSize
		restoreTag(data, h)
	}
	b.Add(time.Unix(int64(h.Sec), int64(h.Nsec)).UTC(), s.info.Link, data, length)
	return int(h.Next_offset)
}

// restoreTag puts back the VLAN tag that the kernel took out, which holds the
// priority. The frame starts with the room reserved for that.
func restoreTag(frame []byte, h *unix.Tpacket3Hdr) {
	kind := uint16(unix.ETH_P_8021Q)
	if h.Status&unix.TP_STATUS_VLAN_TPID_VALID != 0 {
		kind = h.Hv1.Vlan_tpid
	}
	copy(frame, frame[tagSize:tagSize+macsSize])
	binary.BigEndian.PutUint16(frame[macsSize:], kind)
	binary.BigEndian.PutUint16(frame[macsSize+2:], uint16(h.Hv1.Vlan_tci))
}

func (s *socket) await(b *source.Batch) error {
	fds := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}
	ready, err := unix.Poll(fds, int(source.Wait.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("%s: cannot wait for packets: %w", s.info.Name, err)
	}
	b.Idle = ready == 0
	if fds[0].Revents&unix.POLLERR != 0 {
		code, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR)
		if err == nil && unix.Errno(code) != unix.ENETDOWN {
			err = unix.Errno(code)
		}
		if err != nil {
			return fmt.Errorf("%s: the packet socket failed: %w", s.info.Name, err)
		}
		// The kernel resumes by itself when the interface comes up.
		s.down = true
		b.Warnings = append(b.Warnings, "the interface is down")
	}
	if s.down && s.removed() {
		return fmt.Errorf("%s was removed; start again once it is back", s.info.Name)
	}
	if b.Idle || s.noCarrier {
		s.watchCarrier(b)
	}
	return nil
}

// watchCarrier asks, since the socket is told nothing when a cable is pulled.
func (s *socket) watchCarrier(b *source.Batch) {
	request, err := unix.NewIfreq(s.info.Name)
	if err != nil || unix.IoctlIfreq(s.fd, unix.SIOCGIFFLAGS, request) != nil || request.Uint16()&unix.IFF_UP == 0 {
		return
	}
	lost := request.Uint16()&unix.IFF_RUNNING == 0
	if lost && !s.noCarrier {
		b.Warnings = append(b.Warnings, "the interface has no carrier")
	} else if !lost && s.noCarrier {
		b.Warnings = append(b.Warnings, "the interface has its carrier again")
	}
	s.noCarrier = lost
}

func (s *socket) removed() bool {
	address, _ := unix.Getsockname(s.fd)
	link, ok := address.(*unix.SockaddrLinklayer)
	return !ok || link.Ifindex != s.index
}
