//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// snifferQKey is arbitrary: a UD QP must have one, and sniffed packets are not held to it.
const snifferQKey = 0x12345

// sniffer is a QP that is given a copy of all that crosses a port.
type sniffer struct {
	*context
	receiver
	opts Options
	info source.Info
	// maxSlots is as many buffers as the adapter is not known to refuse.
	maxSlots int
	// clock is nil if the system's stamps the frames.
	clock    *clock
	jumpTold bool
	drops    dropCounter

	lastCheck time.Time
	warnings  []string
	// failure stops the QP once the backlog has been read.
	failure error
}

// receiver is the QP with all that is built anew when it has stopped.
type receiver struct {
	channel, pd, mr, qp, flow uintptr
	queue                     *queue
	ring                      ring

	// backlog[next:] has been polled and not yet read.
	backlog []completion
	next    int
	// beforeGap counts the backlog's frames up to where the ring ran empty.
	beforeGap int
	// overrun is set from when the ring runs empty until half of it is posted again.
	overrun bool
	armed   bool
}

// Open starts capturing. Its errors name their cure, except for [ErrCannotSniff],
// where that depends on the kind of adapter.
func Open(opts Options) (source.Source, error) {
	l, err := load(opts.Library)
	if err != nil {
		return nil, err
	}
	c, err := l.openNamed(opts.Device)
	if err != nil {
		return nil, err
	}
	s := &sniffer{context: c, opts: opts, info: source.Info{Name: fmt.Sprintf("%s:%d", opts.Device, opts.Port)}}
	if err := s.start(); err != nil {
		_ = s.Close() // The first failure is the one to tell.
		return nil, err
	}
	return s, nil
}

func (s *sniffer) start() error {
	mtu, err := s.survey()
	if err != nil {
		return err
	}
	if !s.opts.SystemClock {
		s.clock = s.adapterClock()
	}
	s.drops.start(s.opts.OutOfBuffer)
	if err := s.build(slotSize(mtu, s.info.Link)); err != nil {
		return err
	}
	_, kind := s.qpType()
	clock := "the adapter's clock"
	if s.clock == nil {
		clock = "the system clock"
	}
	s.info.Method = fmt.Sprintf("a sniffer QP (%s; %s; times from %s)", kind, s.describeRing(), clock)
	return nil
}

// survey learns the port's link layer, its largest MTU and the adapter's limit.
func (s *sniffer) survey() (mtu int, err error) {
	attr, err := s.attributes()
	if err != nil {
		return 0, s.explain("query the device", err)
	}
	if s.opts.Port < 1 || s.opts.Port > int(attr.ports) {
		return 0, fmt.Errorf("%s has no port %d; its last is %d", s.opts.Device, s.opts.Port, attr.ports)
	}
	// max_qp_wr is no guide: mlx5 gives there what fits a send queue.
	s.maxSlots = int(attr.maxCQE)
	port, err := s.port(s.opts.Port)
	if err != nil {
		return 0, s.explain("query the port", err)
	}
	if port.state != portActive {
		s.warnings = append(s.warnings, "the port is not active, so it may carry nothing until it is")
	}
	if port.linkLayer != linkLayerEthernet {
		s.info.Link = capture.LinkInfiniBand
		return port.mtu(), nil
	}
	s.info.Link = capture.LinkEthernet
	return max(port.mtu(), cmp.Or(s.opts.MTU, jumboMTU)), nil
}

func (s *sniffer) describeRing() string {
	text := fmt.Sprintf("%.1f MiB in %s of %d bytes", float64(len(s.ring.memory))/(1<<20), words.Count(len(s.ring.requests), "buffer"), s.ring.slotSize)
	if len(s.ring.requests) < s.opts.RingBytes/s.ring.slotSize {
		text += ", as the adapter takes no more"
	}
	return text
}

// build makes the receiver, and sets it going.
func (s *sniffer) build(slotSize int) (err error) {
	s.ring.slotSize = slotSize
	if s.channel, err = s.create(s.createChannel, s.handle); err != nil {
		return s.explain("create a completion channel", err)
	}
	if err := errors.Join(unix.SetNonblock(int(s.channelFD()), true), unix.SetNonblock(int(s.ops.asyncFD), true)); err != nil {
		return s.explain("set up its event descriptors", err)
	}
	if s.pd, err = s.create(s.allocPD, s.handle); err != nil {
		return s.explain("allocate a protection domain", err)
	}
	slots, err := s.createQueues()
	if err != nil {
		return err
	}
	if err := s.register(slots); err != nil {
		return s.explain(fmt.Sprintf("register a ring of %d KiB", slots*slotSize>>10), err)
	}
	if err := s.makeReady(); err != nil {
		return s.explain("make the sniffer QP ready", err)
	}
	attr := flowAttr{kind: flowSniffer, size: uint16(unsafe.Sizeof(flowAttr{})), port: uint8(s.opts.Port)}
	if s.flow, err = s.create(s.extended.createFlow, s.qp, uintptr(unsafe.Pointer(&attr))); err != nil {
		return s.explainRefusal("a sniffer flow", err)
	}
	return nil
}

func (s *sniffer) qpType() (code uint32, name string) {
	if s.info.Link == capture.LinkEthernet {
		return qpTypeRawPacket, "RAW_PACKET"
	}
	return qpTypeUD, "UD"
}

// createQueues asks for less until the adapter agrees, and returns the depth that it got.
func (s *sniffer) createQueues() (slots int, err error) {
	code, kind := s.qpType()
	for {
		slots = min(max(s.opts.RingBytes/s.ring.slotSize, minSlots), s.maxSlots)
		if s.clock != nil {
			if s.queue = s.createStampedQueue(slots, s.channel, s.clock); s.queue == nil {
				s.clock = nil
			}
		}
		if s.clock == nil {
			if s.queue, err = s.createPlainQueue(slots, s.channel); err != nil {
				return 0, s.explain("create a completion queue", err)
			}
		}
		attr := qpInitAttr{
			sendCQ: s.queue.handle, recvCQ: s.queue.handle, qpType: code,
			maxSendWR: 1, maxSendSGE: 1, maxRecvWR: uint32(slots), maxRecvSGE: 1,
		}
		switch s.qp, err = s.create(s.createQP, s.pd, uintptr(unsafe.Pointer(&attr))); {
		case err == nil:
			return slots, nil
		case errors.Is(err, unix.EINVAL) && slots > minSlots:
			s.maxSlots = 1 << (bits.Len(uint(slots-1)) - 1) // the next lower power of two
		case errors.Is(err, unix.EOPNOTSUPP) && s.clock != nil:
			// An mlx5 that has only its real-time clock grants the stamped CQ, and refuses here.
			s.clock = nil
		default:
			return 0, s.explainRefusal("a "+kind+" QP", err)
		}
		err, s.queue = try(s.destroyCQ, s.queue.handle), nil
		if err != nil {
			return 0, s.explain("destroy a completion queue", err)
		}
	}
}

func (s *sniffer) channelFD() int32 { return at[compChannelHead](s.channel).fd }

func (s *sniffer) register(slots int) (err error) {
	if err := s.ring.allocate(slots); err != nil {
		return err
	}
	memory := s.ring.memory
	if s.mr, err = s.create(s.regMR, s.pd, uintptr(unsafe.Pointer(&memory[0])), uintptr(len(memory)), accessLocalWrite); err != nil {
		return err
	}
	s.ring.prepare(at[mrHead](s.mr).lkey)
	return nil
}

// makeReady fills the receive queue before the QP can receive. It never sends, so it stops at RTR.
func (s *sniffer) makeReady() error {
	attr, mask := qpAttr{state: qpStateInit, port: uint8(s.opts.Port)}, uintptr(attrState|attrPort)
	if s.info.Link == capture.LinkInfiniBand {
		attr.qkey, mask = snifferQKey, mask|attrPKeyIndex|attrQKey
	}
	if err := try(s.modifyQP, s.qp, uintptr(unsafe.Pointer(&attr)), mask); err != nil {
		return err
	}
	if err := s.ring.post(s.context, s.qp); err != nil {
		return err
	}
	attr = qpAttr{state: qpStateRTR}
	return try(s.modifyQP, s.qp, uintptr(unsafe.Pointer(&attr)), attrState)
}

// Info implements [source.Source].
func (s *sniffer) Info() source.Info {
	info := s.info
	if s.clock != nil {
		info.Clock = s.clock.report()
	}
	return info
}

// Close implements [source.Source].
func (s *sniffer) Close() error {
	if err := cmp.Or(s.dismantle(), s.close()); err != nil {
		return s.explain("take down the sniffer", err)
	}
	return nil
}

// dismantle destroys each object of the receiver before those that it uses, and goes on past a failure.
func (s *sniffer) dismantle() error {
	var first error
	destroy := func(function, object uintptr) {
		if object != 0 {
			first = cmp.Or(first, try(function, object))
		}
	}
	destroy(s.extended.destroyFlow, s.flow)
	destroy(s.destroyQP, s.qp)
	if s.queue != nil {
		destroy(s.destroyCQ, s.queue.handle)
	}
	destroy(s.deregMR, s.mr)
	destroy(s.deallocPD, s.pd)
	destroy(s.destroyChannel, s.channel)
	first, s.receiver = cmp.Or(first, s.ring.free()), receiver{}
	return first
}
