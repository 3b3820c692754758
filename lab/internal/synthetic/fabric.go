package synthetic

import (
	"net"
	"net/netip"
	"time"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

const (
	etherTypeRoCEv1 = 0x8915
	usualHopLimit   = 64
)

// frame is a packet on some fabric, ready to serialize.
type frame struct {
	time   time.Time
	layers []gopacket.SerializableLayer
}

func newFrame(t time.Time, inner []gopacket.SerializableLayer, outer ...gopacket.SerializableLayer) frame {
	return frame{t, append(outer, inner...)}
}

// serialize returns a capture file, in ibdump's format if the frames are native InfiniBand.
func serialize(frames []frame) ([]byte, error) {
	packets := make([]pcap.Packet, len(frames))
	for i, f := range frames {
		buffer := gopacket.NewSerializeBuffer()
		if err := layers.Serialize(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, f.layers...); err != nil {
			return nil, err
		}
		packets[i] = pcap.Packet{Time: f.time, Data: buffer.Bytes()}
	}
	if frames[0].layers[0].LayerType() == lrh.LayerType {
		return pcap.IBDump(packets)
	}
	return pcap.Ethernet(packets)
}

func each(packets []packet, carry func(packet) frame) []frame {
	frames := make([]frame, len(packets))
	for i, p := range packets {
		frames[i] = carry(p)
	}
	return frames
}

func overRoCEv2(packets []packet) []frame { return each(packets, packet.roceV2) }

func (p packet) roceV2() frame { return newFrame(p.time, p.transport(), &p.ethernet, &p.ip, &p.udp) }

func (p packet) roceV1() frame {
	mapped := func(ip net.IP) ib.GID { return ib.GID(ip.To16()) }
	ethernet := &golayers.Ethernet{SrcMAC: p.ethernet.SrcMAC, DstMAC: p.ethernet.DstMAC, EthernetType: etherTypeRoCEv1}
	return newFrame(p.time, p.transport(), ethernet, globalRoute(mapped(p.ip.SrcIP), mapped(p.ip.DstIP)))
}

func globalRoute(source, destination ib.GID) *grh.GRH {
	return &grh.GRH{Version: grh.Version, NextHeader: grh.NextBTH, HopLimit: usualHopLimit, SGID: source, DGID: destination}
}

// gidOf makes up a link-local GID for a port.
func gidOf(lid ib.LID) ib.GID {
	gid := ib.GID(netip.MustParseAddr("fe80::ff:fe00:0").As16())
	gid[14], gid[15] = byte(lid>>8), byte(lid)
	return gid
}

// overInfiniBand moves a connection to LIDs 1 and 2. Its REQ asks for the hop limit, and the chosen packets get a GRH.
func overInfiniBand(packets []packet, hopLimit uint8, hasGRH func(packet) bool) []frame {
	return each(packets, func(p packet) frame {
		source := ib.LID(p.host())
		destination := 3 - source
		if req, ok := p.message.(*cm.REQ); ok {
			path := &req.Primary
			path.LocalLID, path.RemoteLID = source, destination
			path.LocalGID, path.RemoteGID = gidOf(source), gidOf(destination)
			path.HopLimit, path.SubnetLocal = hopLimit, hopLimit <= 1
		}
		route := &lrh.LRH{NextHeader: lrh.NextBTH, SLID: source, DLID: destination}
		if !hasGRH(p) {
			return newFrame(p.time, p.transport(), route)
		}
		route.NextHeader = lrh.NextGRH
		return newFrame(p.time, p.transport(), route, globalRoute(gidOf(source), gidOf(destination)))
	})
}

func grhFromClientOnly(silent []packet) []frame {
	return overInfiniBand(silent, usualHopLimit, func(p packet) bool { return p.isQP() && p.fromClient() })
}

func grhNowhere(packets []packet) []frame {
	return overInfiniBand(packets, 0, func(packet) bool { return false })
}

func grhEverywhere(packets []packet) []frame {
	return overInfiniBand(packets, usualHopLimit, func(packet) bool { return true })
}

func roceV1AfterHandshake(packets []packet) []frame {
	return each(packets, func(p packet) frame {
		if p.isQP() {
			return p.roceV1()
		}
		return p.roceV2()
	})
}

// lifeTimeZero gives the REQ the ACK timeout that Linux derives from a packet life time of 0 on an adapter that declares no ACK delay.
func lifeTimeZero(packets []packet) []frame {
	return grhNowhere(edit(packets, func(p *packet) {
		if req, ok := p.message.(*cm.REQ); ok {
			req.Primary.ACKTimeout = 2
		}
	}))
}
