package subnet

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// maxFlows bounds the flows of datagrams. Packets of further ones are only counted.
const maxFlows = 1 << 14

// datagrams counts the UD packets that are no MADs.
type datagrams struct {
	flows   []record.DatagramFlow
	index   map[record.DatagramEnds]int
	refused uint64
}

func (d *datagrams) add(p *packet.Packet, at record.Moment) {
	ends := record.DatagramEnds{From: p.Src, To: p.Dst, FromQP: p.SrcQP, ToQP: p.DestQP}
	i, known := d.index[ends]
	if !known {
		if i = len(d.flows); i == maxFlows {
			d.refused++
			return
		}
		put(&d.index, ends, i)
		d.flows = append(d.flows, record.DatagramFlow{DatagramEnds: ends, Packets: record.Copies{First: at}})
	}
	f := &d.flows[i]
	f.Packets.Last = at
	f.Packets.Count++
	f.Bytes += uint64(p.PayloadLen)
}
