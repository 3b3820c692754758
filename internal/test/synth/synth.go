// Package synth makes large captures for benchmarks. The same shape and number
// of packets always give the same bytes.
package synth

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"
)

// Outcome is what a correct analysis of a shape finds.
type Outcome int

// The outcomes.
const (
	Healthy Outcome = iota + 1 // some connections, all healthy
	Faulty                     // some connection that is not healthy
	NoRDMA                     // no connections
)

// Shape is a kind of traffic that can go on for any number of packets.
type Shape struct {
	Name    string
	About   string
	Outcome Outcome
	// Period is a number of packets that leaves no handshake half done.
	Period int

	play func(*tap)
}

// Shapes lists every shape.
func Shapes() []Shape {
	return []Shape{
		{"writes", "64 QPs without CM, 16 KiB WRITEs at MTU 1024", Healthy, 1, writes},
		{"small", "1,024 QPs without CM, 64-byte SENDs, each acknowledged", Healthy, 2, small},
		{"lockstep", "as small, but 10,000 QPs on one host pair and UDP port, all from PSN 0", Healthy, 2, lockstep},
		{"churn", "one CM connection after another, seven packets each", Healthy, 7, churn},
		{"lossy", "1,024 QPs that lose 1% of their SENDs and go back N", Faulty, 1, lossy},
		{"rnr-storm", "1,024 QPs whose second SEND is refused for ever", Faulty, 2, rnrStorm},
		{"dead-pair", "the path between two hosts dies under a QP for every 20 packets", Faulty, packetsOfADeadQP, deadPath(1, 1)},
		{"dead-server", "as dead-pair, from 250 clients to one server", Faulty, packetsOfADeadQP, deadPath(250, 1)},
		{"dead-switch", "as dead-pair, from 100 hosts to 100 others", Faulty, packetsOfADeadQP, deadPath(100, 100)},
		{"job", "hosts with eight peers each, of which one dies", Faulty, 2, job},
		{"nvme", "64 NVMe-oF queues without CM, 32 Reads of 4 KiB open on each", Healthy, 1, nvme},
		{"mostly-other", "about 2% RoCE among unrelated TCP and UDP", Healthy, 1, mostlyOther},
		{"iwarp", "64 iWARP streams with MPA CRC, 4 KiB Writes in three segments", Healthy, 1, iwarp},
		{"other-tcp", "100,000 TCP streams that are not iWARP", NoRDMA, 1, otherTCP},
	}
}

// Find returns the shape of that name.
func Find(name string) (Shape, error) {
	for _, s := range Shapes() {
		if s.Name == name {
			return s, nil
		}
	}
	return Shape{}, fmt.Errorf("no shape is called %q", name)
}

// Point is where a capture is taken. In a job it is the number of a host, below [JobHosts].
type Point int

// The ends of a network. The servers' clock is 2.5 s ahead.
const (
	AtClients Point = iota
	AtServers
)

// Write writes that many packets of the named shape as a nanosecond pcap, captured at the clients.
func Write(w io.Writer, shape string, packets int) error {
	return WriteAt(w, shape, AtClients, packets)
}

// WriteAt is Write for any point.
func WriteAt(w io.Writer, shape string, at Point, packets int) error {
	s, err := Find(shape)
	if err != nil {
		return err
	}
	t := newTap(w, packets)
	t.point = at
	s.play(t)
	return t.out.Flush()
}

const (
	start = 1_700_000_000 * time.Second
	gap   = time.Microsecond
)

// tap is the capture point. It records packets until it has enough and ignores
// the rest, so a shape needs to ask only now and then whether to go on.
type tap struct {
	out  *bufio.Writer
	left int
	now  time.Duration // since 1970

	point Point
	// host is set if the tap sees only one host's packets.
	host *[4]byte
	// losing is set while the clients' packets do not reach the servers.
	losing bool

	frame []byte
	roce  roceScratch
}

func newTap(w io.Writer, packets int) *tap {
	const nanosecondMagic, version, snapLength, ethernet = 0xA1B23C4D, 4<<16 | 2, 262144, 1
	t := &tap{out: bufio.NewWriterSize(w, 256<<10), left: packets, now: start, roce: newRoCEScratch()}
	t.words(nanosecondMagic, version, 0, 0, snapLength, ethernet)
	return t
}

func (t *tap) open() bool { return t.left > 0 }

// misses reports whether the next packet passes elsewhere, and if so lets its time go by.
func (t *tap) misses(r *route) bool {
	elsewhere := t.losing && t.point == AtServers
	if t.host != nil {
		elsewhere = r.src != *t.host && r.dst != *t.host
	}
	if elsewhere {
		t.now += gap
	}
	return elsewhere
}

// clock returns the time at which the tap stamps the next packet.
func (t *tap) clock(r *route) time.Duration {
	const ahead, oneWay = 2500 * time.Millisecond, 300 * time.Nanosecond
	at := t.now + time.Duration(t.point)*ahead
	if t.arriving(r) {
		return at + oneWay
	}
	return at
}

// arriving reports whether a packet has crossed the network when the tap sees it.
func (t *tap) arriving(r *route) bool {
	if t.host != nil {
		return r.dst == *t.host
	}
	return r.fromClient == (t.point == AtServers)
}

func (t *tap) record(r *route, frame []byte) {
	if !t.open() {
		return
	}
	at := t.clock(r)
	t.left--
	t.now += gap
	t.words(uint32(at/time.Second), uint32(at%time.Second), uint32(len(frame)), uint32(len(frame)))
	if _, err := t.out.Write(frame); err != nil {
		t.left = 0 // Flush returns the error.
	}
}

func (t *tap) words(words ...uint32) {
	b := t.out.AvailableBuffer()
	for _, w := range words {
		b = binary.LittleEndian.AppendUint32(b, w)
	}
	_, _ = t.out.Write(b) // Flush returns the error.
}
