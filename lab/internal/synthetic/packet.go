package synthetic

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// packet is a recorded RoCE v2 packet, open to editing. Copies share only the payload and the message.
type packet struct {
	time     time.Time
	ethernet golayers.Ethernet
	ip       golayers.IPv4
	udp      golayers.UDP
	bth      bth.BTH
	mad      mad.MAD
	message  cm.Message // nil in QP traffic
}

// load returns the RoCE packets that the client's tap saw in an IPv4 scenario.
func load(corpus, scenario string) ([]packet, error) {
	layers.Register()
	frames, err := pcap.Read(filepath.Join(corpus, scenario, "client.pcap"))
	if err != nil {
		return nil, fmt.Errorf("%s must be recorded first: %w", scenario, err)
	}
	var packets []packet
	for _, frame := range frames {
		p, isRoCE := packet{time: frame.Time}, false
		for _, layer := range gopacket.NewPacket(frame.Data, golayers.LayerTypeEthernet, gopacket.Default).Layers() {
			switch layer := layer.(type) {
			case *golayers.Ethernet:
				p.ethernet = *layer
			case *golayers.IPv4:
				p.ip = *layer
			case *golayers.UDP:
				p.udp = *layer
			case *bth.BTH:
				p.bth, isRoCE = *layer, true
			case *mad.MAD:
				p.mad = *layer
			case cm.Message:
				p.message = layer
			}
		}
		if isRoCE {
			packets = append(packets, p)
		}
	}
	return packets, nil
}

// host is 1 for the client and 2 for the server, as their addresses end.
func (p packet) host() int { return int(p.ip.SrcIP[len(p.ip.SrcIP)-1]) }

func (p packet) fromClient() bool { return p.host() == 1 }

func (p packet) isQP() bool { return p.message == nil }

func (p packet) is(op bth.Operation) bool { return p.isQP() && p.bth.Opcode.Operation() == op }

func (p packet) at(t time.Time) packet {
	p.time = t
	return p
}

func (p packet) later(d time.Duration) packet { return p.at(p.time.Add(d)) }

// transport returns the layers from the BTH on.
func (p packet) transport() []gopacket.SerializableLayer {
	if p.isQP() {
		return []gopacket.SerializableLayer{&p.bth, gopacket.Payload(p.bth.Payload)}
	}
	return []gopacket.SerializableLayer{&p.bth, &p.mad, p.message}
}

// edit returns the packets after a change to each.
func edit(packets []packet, change func(*packet)) []packet {
	packets = slices.Clone(packets)
	for i := range packets {
		change(&packets[i])
	}
	return packets
}

// only returns the packets of one operation. A recording always has those that its scenario asks for.
func only(packets []packet, op bth.Operation) []packet {
	return slices.DeleteFunc(slices.Clone(packets), func(p packet) bool { return !p.is(op) })
}

func inTimeOrder(packets []packet) []packet {
	slices.SortStableFunc(packets, func(a, b packet) int { return a.time.Compare(b.time) })
	return packets
}
