package mad_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const segmentLen = 200

// transfer returns a table of records, each filled with its own number, and its segments.
func transfer(count, stride int) (table [][]byte, segments []*mad.SA) {
	for i := range count {
		table = append(table, bytes.Repeat([]byte{byte(i + 1)}, stride))
	}
	for part := range slices.Chunk(slices.Concat(table...), segmentLen) {
		n := len(segments) + 1
		segments = append(segments, &mad.SA{
			RMPP: mad.RMPP{
				Type: mad.RMPPData, Active: true, Segment: uint32(n), First: n == 1, Last: n*segmentLen >= count*stride,
				Length: uint32(20 + len(part)),
			},
			AttributeOffset: uint16(stride / 8), Data: append(part, make([]byte, segmentLen-len(part))...),
		})
	}
	return table, segments
}

func reassemble(segments []*mad.SA) (table [][]byte) {
	var r mad.Reassembler
	for _, s := range segments {
		if record := r.Add(s); record != nil {
			table = append(table, record)
		}
		table = slices.AppendSeq(table, s.Records())
	}
	return table
}

func TestReassembly(t *testing.T) {
	for stride := 8; stride <= 640; stride += 8 {
		want, segments := transfer(11, stride)
		if got := reassemble(segments); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("records of %d bytes: %v", stride, got)
		}
	}
}

func TestReassemblyOfADisturbedTransfer(t *testing.T) {
	_, s := transfer(7, 112)
	ack := &mad.SA{RMPP: mad.RMPP{Type: mad.RMPPACK, Active: true, Segment: 3}, AttributeOffset: 14, Data: s[0].Data}
	for name, c := range map[string]struct {
		segments []*mad.SA
		want     []byte
	}{
		"an ACK between":       {[]*mad.SA{s[0], ack, s[1], s[2], s[3]}, []byte{1, 2, 3, 4, 5, 6, 7}},
		"one is missing":       {[]*mad.SA{s[0], s[2], s[3]}, []byte{1, 5, 6, 7}},
		"the start is missed":  {s[1:], []byte{3, 4, 5, 6, 7}},
		"the sender goes back": {[]*mad.SA{s[0], s[2], s[0], s[1], s[2], s[3]}, []byte{1, 5, 1, 2, 3, 4, 5, 6, 7}},
	} {
		var got []byte
		for _, record := range reassemble(c.segments) {
			got = append(got, record[0])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: records %v, want %v", name, got, c.want)
		}
	}
}

// In whatever order segments come, a record is one of the table's and never a mixture.
func FuzzReassembler(f *testing.F) {
	f.Add(uint8(13), []byte{0, 1, 1, 3, 2, 3})
	f.Add(uint8(60), []byte{0, 1, 2, 4, 5, 6, 7})
	f.Fuzz(func(t *testing.T, units uint8, order []byte) {
		table, segments := transfer(20, 8*(int(units)+1))
		var shuffled []*mad.SA
		for _, i := range order {
			shuffled = append(shuffled, segments[int(i)%len(segments)])
		}
		for _, record := range reassemble(shuffled) {
			if !bytes.Equal(record, table[record[0]-1]) {
				t.Fatalf("no such record: %v", record)
			}
		}
	})
}
