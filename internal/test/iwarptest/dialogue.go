package iwarptest

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// MSS is the most that one segment of a dialogue carries.
const MSS = 1448

// step is the time between packets unless a dialogue waits.
const step = 100 * time.Microsecond

// Wire is the path between two hosts, with a sniffer at each end. Any number of streams may share it.
type Wire struct {
	packets []*Packet
	elapsed time.Duration
}

// Packet is one TCP segment on a wire.
type Packet struct {
	from    *End
	tcp     layers.TCP
	payload []byte
	ipID    uint16
	at      time.Duration
	lost    bool
}

// End is one end of a TCP stream.
type End struct {
	// Window is what its packets advertise.
	Window uint16
	Framer

	wire      *Wire
	peer      *End
	address   netip.AddrPort
	isClient  bool
	next, got uint32         // what it sends next, and expects next
	early     map[uint32]int // the sizes of what it received out of turn
	ipID      uint16
	deaf      bool
	sends     uint32
}

// Stream adds a stream that has not sent anything yet, and returns its ends.
func (w *Wire) Stream(clientAddress, serverAddress string) (client, server *End) {
	newEnd := func(address string, isn uint32) *End {
		return &End{Window: 502, wire: w, address: netip.MustParseAddrPort(address), next: isn, early: map[uint32]int{}, ipID: 100}
	}
	offset := uint32(len(w.packets)) << 20
	client, server = newEnd(clientAddress, 0xFFFFF000+offset), newEnd(serverAddress, 7000+offset)
	client.peer, server.peer, client.isClient = server, client, true
	client.got, server.got = server.next, client.next
	return client, server
}

// Wait lets time pass.
func (w *Wire) Wait(d time.Duration) { w.elapsed += d }

// Connect plays TCP's handshake.
func (e *End) Connect() {
	e.SYN()
	e.peer.SYN()
	e.Ack()
}

// Establish plays TCP's handshake and MPA's.
func (e *End) Establish(request, reply MPA) {
	e.Connect()
	e.Bytes(request.Request())
	e.peer.Ack()
	e.peer.Bytes(reply.Reply())
	e.Ack()
	checked := (request.Flags|reply.Flags)&CRC != 0
	e.Framer, e.peer.Framer = Framer{CRC: checked, Markers: reply.Flags&Markers != 0}, Framer{CRC: checked, Markers: request.Flags&Markers != 0}
}

// Close plays an orderly close that this end begins.
func (e *End) Close() {
	e.FIN()
	e.peer.FIN()
	e.Ack()
}

// SYN sends the client's SYN or the server's SYN-ACK.
func (e *End) SYN() *Packet { return e.send(layers.TCP{SYN: true, ACK: !e.isClient}, nil) }

// Ack acknowledges all that has arrived in order.
func (e *End) Ack() *Packet { return e.send(layers.TCP{ACK: true}, nil) }

// FIN closes this direction.
func (e *End) FIN() *Packet { return e.send(layers.TCP{FIN: true, ACK: true}, nil) }

// Abort resets the stream, as a host does that knows it.
func (e *End) Abort() *Packet { return e.send(layers.TCP{RST: true, ACK: true}, nil) }

// Reset resets the stream, as a host does that has forgotten it.
func (e *End) Reset() *Packet { return e.send(layers.TCP{RST: true}, nil) }

// Bytes sends data in as many segments as it takes, and returns the first.
func (e *End) Bytes(data []byte) (first *Packet) {
	for chunk := range slices.Chunk(data, MSS) {
		if p := e.send(layers.TCP{ACK: true, PSH: true}, chunk); first == nil {
			first = p
		}
	}
	return first
}

// FPDU frames a DDP segment and sends it.
func (e *End) FPDU(segment []byte) *Packet { return e.Bytes(e.Frame(segment)) }

// Send sends the next SEND message.
func (e *End) Send(payload []byte) *Packet {
	e.sends++
	return e.FPDU(Send(e.sends, payload))
}

// Resend sends a packet again.
func (e *End) Resend(p *Packet) *Packet { return e.transmit(p.tcp, p.payload) }

// Lose makes the path drop what this end sends from now on, or stop doing so.
func (e *End) Lose(lose bool) { e.peer.deaf = lose }

// Losing makes the path drop the packet that send returns.
func (e *End) Losing(send func() *Packet) *Packet {
	e.Lose(true)
	defer e.Lose(false)
	return send()
}

func (e *End) send(tcp layers.TCP, payload []byte) *Packet {
	tcp.Seq = e.next
	e.next += uint32(span(&tcp, payload))
	return e.transmit(tcp, payload)
}

func span(tcp *layers.TCP, payload []byte) int {
	if tcp.SYN || tcp.FIN {
		return len(payload) + 1
	}
	return len(payload)
}

func (e *End) transmit(tcp layers.TCP, payload []byte) *Packet {
	tcp.SrcPort, tcp.DstPort, tcp.Window = layers.TCPPort(e.address.Port()), layers.TCPPort(e.peer.address.Port()), e.Window
	if tcp.ACK {
		tcp.Ack = e.got
	}
	e.ipID++
	e.wire.elapsed += step
	p := &Packet{from: e, tcp: tcp, payload: payload, ipID: e.ipID, at: e.wire.elapsed, lost: e.peer.deaf}
	e.wire.packets = append(e.wire.packets, p)
	if size := span(&tcp, payload); size > 0 && !p.lost {
		e.peer.receive(tcp.Seq, size)
	}
	return p
}

func (e *End) receive(seq uint32, size int) {
	for e.early[seq] = size; e.early[e.got] > 0; {
		e.got += uint32(e.early[e.got])
	}
}

// AtClient returns the frames that a sniffer on the clients' host sees.
func (w *Wire) AtClient() []capture.Frame { return w.frames(true) }

// AtServer returns the frames that a sniffer on the servers' host sees.
func (w *Wire) AtServer() []capture.Frame { return w.frames(false) }

func (w *Wire) frames(atClient bool) (frames []capture.Frame) {
	start := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, p := range w.packets {
		at := p.at
		if p.from.isClient != atClient {
			if p.lost {
				continue
			}
			at += step / 4
		}
		data := p.encode()
		frames = append(frames, capture.Frame{
			Number: uint64(len(frames) + 1), Time: start.Add(at), Data: data, Length: len(data), Link: capture.LinkEthernet,
		})
	}
	return frames
}

func (p *Packet) encode() []byte {
	src, dst := p.from.address.Addr().AsSlice(), p.from.peer.address.Addr().AsSlice()
	mac := func(ip []byte) net.HardwareAddr { return net.HardwareAddr{2, 0, 0, 0, 0, ip[len(ip)-1]} }
	link := &layers.Ethernet{SrcMAC: mac(src), DstMAC: mac(dst), EthernetType: layers.EthernetTypeIPv4}
	var network interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	} = &layers.IPv4{Version: 4, TTL: 64, Id: p.ipID, Protocol: layers.IPProtocolTCP, SrcIP: src, DstIP: dst}
	if len(src) == net.IPv6len {
		link.EthernetType = layers.EthernetTypeIPv6
		network = &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolTCP, SrcIP: src, DstIP: dst}
	}
	tcp, buffer := p.tcp, gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	err := errors.Join(tcp.SetNetworkLayerForChecksum(network),
		gopacket.SerializeLayers(buffer, options, link, network, &tcp, gopacket.Payload(p.payload)))
	if err != nil {
		panic(err) // the dialogue's addresses are of two families
	}
	return buffer.Bytes()
}
