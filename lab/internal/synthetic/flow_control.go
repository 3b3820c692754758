package synthetic

import (
	"encoding/binary"
	"net"
	"slices"
	"time"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// granting puts a credit code in every ACK, where Soft-RoCE gives none.
func granting(packets []packet, code bth.Syndrome) []packet {
	return edit(packets, func(p *packet) {
		if p.is(bth.Acknowledge) {
			p.bth.AETH.Syndrome = code
		}
	})
}

func withCredits(code bth.Syndrome) func([]packet) []frame {
	return func(packets []packet) []frame { return overRoCEv2(granting(packets, code)) }
}

// creditStall turns idleness into waiting: ACKs grant nothing, and each SEND follows an unsolicited ACK that grants one.
func creditStall(idle []packet) []frame {
	var out []packet
	var grant *packet
	for _, p := range granting(idle, 0) {
		if p.is(bth.SendOnly) && grant != nil {
			out = append(out, grant.at(p.time.Add(-50*time.Microsecond)))
		}
		out = append(out, p)
		if p.is(bth.Acknowledge) {
			p.bth.AETH.Syndrome = 1
			grant = &p
		}
	}
	return overRoCEv2(out)
}

// pauseStorm pauses priority 3 for two seconds in the middle of a transfer that carries DSCP 26.
func pauseStorm(packets []packet) []frame {
	const storm, dscp26WithECT = 2 * time.Second, 106
	packets = edit(packets, func(p *packet) { p.ip.TOS = dscp26WithECT })
	before, after := packets[:len(packets)/2], packets[len(packets)/2:]
	frames := overRoCEv2(before)
	for d := time.Millisecond; d < storm; d += time.Millisecond {
		frames = append(frames, pause(before[len(before)-1].time.Add(d), 3))
	}
	return append(frames, each(after, func(p packet) frame { return p.later(storm).roceV2() })...)
}

// pause is a switch's PFC frame that stops one priority for as long as a frame can.
func pause(t time.Time, priority int) frame {
	const macControl, opcodePFC, priorities = 0x8808, 0x0101, 8
	control := make([]byte, 4+2*priorities)
	binary.BigEndian.PutUint16(control, opcodePFC)
	binary.BigEndian.PutUint16(control[2:], 1<<priority)
	binary.BigEndian.PutUint16(control[4+2*priority:], 0xFFFF)
	return newFrame(t, nil, &golayers.Ethernet{
		DstMAC:       net.HardwareAddr{0x01, 0x80, 0xC2, 0, 0, 0x01},
		SrcMAC:       net.HardwareAddr{0x02, 0, 0, 0, 0, 0x63},
		EthernetType: macControl,
	}, gopacket.Payload(control))
}

// withCNPs has the server answer about every third data packet with a CNP.
func withCNPs(packets []packet) []frame {
	const reservedBytes = 16
	cnp := only(packets, bth.Acknowledge)[0]
	cnp.bth = bth.BTH{Opcode: bth.OpcodeRoCECNP, PKey: ib.DefaultPKey, BECN: true, DestQP: cnp.bth.DestQP, Payload: make([]byte, reservedBytes)}
	out := slices.Clone(packets)
	for _, p := range packets {
		if p.isQP() && p.fromClient() && uint8(p.bth.PSN)%3 == 0 {
			out = append(out, cnp.at(p.time.Add(5*time.Microsecond)))
		}
	}
	return overRoCEv2(inTimeOrder(out))
}
