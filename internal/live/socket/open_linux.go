package socket

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

const (
	// blockSize holds the largest frame that offloads build, short of BIG TCP.
	blockSize = 256 << 10
	minBlocks = 4
	// blockTimeout is how many milliseconds the kernel keeps a block that is not full.
	blockTimeout = 10
)

// Open starts capturing.
func Open(opts Options) (source.Source, error) {
	// With protocol 0 it receives nothing until it is bound to the interface.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EPERM) {
		return nil, fmt.Errorf("%s: a packet socket needs CAP_NET_RAW; run as root, or grant it with "+
			"\"setcap cap_net_raw,cap_ipc_lock+ep\" on this program", opts.Interface)
	} else if err != nil {
		return nil, fmt.Errorf("%s: cannot open a packet socket: %w", opts.Interface, err)
	}
	s := &socket{fd: fd, info: source.Info{Name: opts.Interface}}
	if err := s.start(opts); err != nil {
		_ = s.Close() // The first failure is the one to tell.
		return nil, fmt.Errorf("%s: %w", opts.Interface, err)
	}
	return s, nil
}

func (s *socket) start(opts Options) error {
	if err := s.identify(); err != nil {
		return err
	}
	if err := s.mapRing(max(opts.RingBytes/blockSize, minBlocks)); err != nil {
		return fmt.Errorf("cannot set up the ring: %w; choose a smaller --buffer", err)
	}
	if opts.SnapLength > 0 {
		keep := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: uint32(min(opts.SnapLength, blockSize))}
		if err := unix.SetsockoptSockFprog(s.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 1, Filter: &keep}); err != nil {
			return fmt.Errorf("cannot set the snap length: %w", err)
		}
	}
	if opts.Promiscuous {
		// The kernel undoes this when the socket closes, however the program ends.
		request := unix.PacketMreq{Ifindex: int32(s.index), Type: unix.PACKET_MR_PROMISC}
		if err := unix.SetsockoptPacketMreq(s.fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &request); err != nil {
			return fmt.Errorf("cannot turn on promiscuous mode: %w; pass -p to do without", err)
		}
	}
	if err := unix.Bind(s.fd, &unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ALL), Ifindex: s.index}); err != nil {
		return fmt.Errorf("cannot bind the packet socket: %w", err)
	}
	s.info.Method = fmt.Sprintf("a packet socket (ring of %d MiB)", len(s.ring)>>20)
	return nil
}

// identify learns the interface's index, and the header that its frames start with.
func (s *socket) identify() error {
	request, err := unix.NewIfreq(s.info.Name)
	if err == nil {
		err = unix.IoctlIfreq(s.fd, unix.SIOCGIFINDEX, request)
	}
	if err == nil {
		s.index = int(request.Uint32())
		err = unix.IoctlIfreq(s.fd, unix.SIOCGIFHWADDR, request)
	}
	if err != nil {
		return fmt.Errorf("cannot find the network interface: %w", err)
	}
	switch kind := request.Uint16(); kind {
	case unix.ARPHRD_ETHER, unix.ARPHRD_LOOPBACK:
		s.info.Link, s.loopback = capture.LinkEthernet, kind == unix.ARPHRD_LOOPBACK
	case unix.ARPHRD_NONE:
		s.info.Link = capture.LinkRawIP
	case unix.ARPHRD_INFINIBAND:
		return errors.New("an IPoIB interface shows no InfiniBand headers; name the RDMA device instead (see \"devices\")")
	default:
		return fmt.Errorf("interfaces of hardware type %d are not supported; pipe tcpdump into \"live -i -\"", kind)
	}
	return nil
}

func (s *socket) mapRing(blocks int) error {
	request := unix.TpacketReq3{
		Block_size: blockSize, Block_nr: uint32(blocks), Frame_size: blockSize, Frame_nr: uint32(blocks),
		Retire_blk_tov: blockTimeout,
	}
	err := cmp.Or(
		unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3),
		unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_RESERVE, tagSize),
	)
	if err == nil {
		err = unix.SetsockoptTpacketReq3(s.fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &request)
	}
	if err == nil {
		s.ring, err = unix.Mmap(s.fd, 0, blocks*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		s.dropsAfter = make([]uint64, blocks)
	}
	return err
}

func networkOrder(v uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, v))
}

// Info implements [source.Source].
func (s *socket) Info() source.Info { return s.info }

// Close implements [source.Source].
func (s *socket) Close() error {
	var err error
	if s.ring != nil {
		err = unix.Munmap(s.ring)
	}
	return cmp.Or(err, unix.Close(s.fd))
}
