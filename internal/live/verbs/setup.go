//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// snifferQKey is arbitrary: a UD QP must have one, and sniffed packets are not held to it.
const snifferQKey = 0x12345

// sniffer is a QP that is given a copy of all that crosses a port.
type sniffer struct {
	*context
	info       source.Info
	portNumber int

	channel, pd, mr, qp, flow uintptr
	queue                     *queue
	ring                      ring

	// backlog[next:] has been polled and not yet read.
	backlog []completion
	next    int
	// overrun is set from when the ring runs empty until half of it is posted again.
	overrun   bool
	armed     bool
	lastCheck time.Time
	warnings  []string
	// failure ends the capture once the backlog has been read.
	failure error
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
	s := &sniffer{context: c, portNumber: opts.Port, info: source.Info{Name: fmt.Sprintf("%s:%d", opts.Device, opts.Port)}}
	if err := s.start(opts); err != nil {
		_ = s.Close() // The first failure is the one to tell.
		return nil, err
	}
	return s, nil
}

func (s *sniffer) start(opts Options) error {
	slots, err := s.survey(opts)
	if err != nil {
		return err
	}
	if err := s.createQueues(slots, opts.SystemClock); err != nil {
		return err
	}
	if err := s.register(slots); err != nil {
		return s.explain(fmt.Sprintf("register a ring of %d KiB", slots*s.ring.slotSize>>10), err)
	}
	if err := s.makeReady(); err != nil {
		return s.explain("make the sniffer QP ready", err)
	}
	attr := flowAttr{kind: flowSniffer, size: uint16(unsafe.Sizeof(flowAttr{})), port: uint8(s.portNumber)}
	if s.flow, err = s.create(s.extended.createFlow, s.qp, uintptr(unsafe.Pointer(&attr))); err != nil {
		return s.explainRefusal("a sniffer flow", err)
	}
	_, kind := s.qpType()
	s.info.Method = fmt.Sprintf("a sniffer QP (%s, %d buffers of %d bytes, times from %s)", kind, slots, s.ring.slotSize, s.queue.clock)
	return nil
}

// survey learns the port's link layer, and sizes the ring.
func (s *sniffer) survey(opts Options) (slots int, err error) {
	attr, err := s.attributes()
	if err != nil {
		return 0, s.explain("query the device", err)
	}
	if opts.Port < 1 || opts.Port > int(attr.ports) {
		return 0, fmt.Errorf("%s has no port %d; its last is %d", opts.Device, opts.Port, attr.ports)
	}
	port, err := s.port(opts.Port)
	if err != nil {
		return 0, s.explain("query the port", err)
	}
	if port.state != portActive {
		s.warnings = append(s.warnings, "the port is not active, so it may carry nothing until it is")
	}
	s.info.Link, s.ring.slotSize = capture.LinkInfiniBand, slotSize(infiniBandMTU)
	if port.linkLayer == linkLayerEthernet {
		s.info.Link, s.ring.slotSize = capture.LinkEthernet, slotSize(cmp.Or(opts.MTU, jumboMTU))
	}
	return slotCount(opts.RingBytes, s.ring.slotSize, attr), nil
}

func (s *sniffer) qpType() (code uint32, name string) {
	if s.info.Link == capture.LinkEthernet {
		return qpTypeRawPacket, "RAW_PACKET"
	}
	return qpTypeUD, "UD"
}

func (s *sniffer) createQueues(slots int, systemClock bool) (err error) {
	if s.channel, err = s.create(s.createChannel, s.handle); err != nil {
		return s.explain("create a completion channel", err)
	}
	if err := errors.Join(unix.SetNonblock(int(s.channelFD()), true), unix.SetNonblock(int(s.ops.asyncFD), true)); err != nil {
		return s.explain("set up its event descriptors", err)
	}
	if s.pd, err = s.create(s.allocPD, s.handle); err != nil {
		return s.explain("allocate a protection domain", err)
	}
	if s.queue, err = s.createQueue(slots, s.channel, systemClock); err != nil {
		return s.explain("create a completion queue", err)
	}
	code, kind := s.qpType()
	attr := qpInitAttr{
		sendCQ: s.queue.handle, recvCQ: s.queue.handle, qpType: code,
		maxSendWR: 1, maxSendSGE: 1, maxRecvWR: uint32(slots), maxRecvSGE: 1,
	}
	if s.qp, err = s.create(s.createQP, s.pd, uintptr(unsafe.Pointer(&attr))); err != nil {
		return s.explainRefusal("a "+kind+" QP", err)
	}
	return nil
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
	attr, mask := qpAttr{state: qpStateInit, port: uint8(s.portNumber)}, uintptr(attrState|attrPort)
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
func (s *sniffer) Info() source.Info { return s.info }

// Close destroys each object before those that it uses, and goes on past a failure.
func (s *sniffer) Close() error {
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
	if first = cmp.Or(first, s.close(), s.ring.free()); first != nil {
		return s.explain("take down the sniffer", first)
	}
	return nil
}
