package ulp_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

func capsule(opcode byte, id uint16, namespace byte) []byte {
	b := make([]byte, 64)
	b[0], b[1], b[4] = opcode, 0x40, namespace
	binary.LittleEndian.PutUint16(b[2:], id)
	return b
}

func connect(queue byte) []byte {
	b := capsule(0x7F, 0, 1)
	b[42] = queue
	return b
}

func completion(id uint16) []byte {
	return append(binary.LittleEndian.AppendUint16(make([]byte, 12), id), 0, 0)
}

func xdrWords(list ...uint32) (b []byte) {
	for _, w := range list {
		b = binary.BigEndian.AppendUint32(b, w)
	}
	return b
}

func call(xid, program, version, procedure uint32) []byte {
	return xdrWords(xid, 1, 32, 0, 0, 0, 0, xid, 0, 2, program, version, procedure)
}

func reply(xid uint32) []byte { return xdrWords(xid, 1, 32, 0, 0, 0, 0, xid, 1, 0) }

// A step with no head is a gap in the capture.
type step struct {
	fromClient bool
	head       []byte
}

const host, target = true, false

func TestCommands(t *testing.T) {
	readWithChunk := xdrWords(9, 1, 32, 0, 0, 1, 1, 0xAA, 4096, 0, 0, 0, 0, 9, 0, 2, 100003, 3, 6)
	tests := []struct {
		name     string
		p        ulp.Protocol
		steps    []step
		answered uint64
		open     []string
	}{
		{"out of order", ulp.NVMe, []step{{host, capsule(2, 0x12, 1)}, {host, capsule(1, 3, 1)}, {host, capsule(0, 1, 1)}, {target, completion(3)}},
			1, []string{"NVMe Read, command ID 0x12", "NVMe Flush, command ID 0x1"}},
		{"a reused ID ends the earlier command", ulp.NVMe, []step{{host, capsule(2, 1, 1)}, {host, capsule(1, 1, 1)}},
			0, []string{"NVMe Write, command ID 0x1"}},
		{"an event request waits", ulp.NVMe, []step{{host, capsule(0x0C, 31, 0)}, {host, capsule(0x18, 2, 0)}},
			0, []string{"NVMe Keep Alive, command ID 0x2"}},
		{"Verify has its opcode, and does not", ulp.NVMe, []step{{host, connect(1)}, {target, completion(0)}, {host, capsule(0x0C, 4, 1)}},
			1, []string{"NVMe Verify, command ID 0x4"}},
		{"the admin queue's opcodes", ulp.NVMe, []step{{host, connect(0)}, {host, capsule(2, 4, 1)}},
			0, []string{"NVMe Connect, command ID 0x0", "NVMe Get Log Page, command ID 0x4"}},
		{"a cut completion may be anyone's", ulp.NVMe, []step{{host, capsule(2, 1, 1)}, {target, completion(1)[:10]}}, 0, nil},
		{"so may a missed one", ulp.NVMe, []step{{host, capsule(2, 1, 1)}, {}, {host, capsule(2, 2, 1)}}, 0, []string{"NVMe Read, command ID 0x2"}},
		{"another program on the port", ulp.NVMe, []step{{host, make([]byte, 64)}, {host, []byte("rdma-ping-0: ABCDEFG")}}, 0, nil},

		{"calls", ulp.RPC, []step{{host, call(1, 100003, 4, 1)}, {host, readWithChunk}, {host, call(2, 100003, 3, 1)}, {target, reply(2)}},
			1, []string{"NFSv4 COMPOUND, XID 0x00000001", "NFSv3 READ, XID 0x00000009"}},
		{"a callback with the XID of an open call", ulp.RPC, []step{{host, call(1, 100003, 4, 1)}, {target, call(1, 0x40000000, 1, 1)}, {host, reply(1)}},
			1, []string{"NFSv4 COMPOUND, XID 0x00000001"}},
		{"an unanswered callback", ulp.RPC, []step{{target, call(5, 0x40000000, 1, 1)}}, 0, []string{"NFS callback, XID 0x00000005"}},
		{"a cut reply to a callback is no call", ulp.RPC, []step{{host, reply(5)[:30]}}, 0, nil},
		{"a cut call with a chunk is one", ulp.RPC, []step{{host, readWithChunk[:30]}}, 0, []string{"RPC call, XID 0x00000009"}},
		{"a cut reply, one in a chunk and an error all answer", ulp.RPC, []step{
			{host, call(1, 7, 1, 1)}, {host, call(2, 7, 1, 1)}, {host, call(3, 7, 1, 2)},
			{target, reply(1)[:4]}, {target, xdrWords(2, 1, 32, 1, 0, 0, 1, 1, 0xAA, 64, 0, 0)}, {target, xdrWords(3, 1, 32, 4, 2)},
		}, 3, nil},
	}
	for _, tt := range tests {
		c := ulp.NewCommands(tt.p)
		for i, s := range tt.steps {
			c.Observe(s.fromClient, s.head, ulp.Mark{Time: int64(i)})
		}
		got := c.Summary()
		var open []string
		for _, command := range got.Open {
			open = append(open, command.Name)
		}
		if got.Answered != tt.answered || !slices.Equal(open, tt.open) {
			t.Errorf("%s: %d answered, open %q", tt.name, got.Answered, open)
		}
	}
}

func TestTheWaitBeginsWithTheFirstCall(t *testing.T) {
	c := ulp.NewCommands(ulp.RPC)
	c.Observe(host, call(1, 7, 1, 1), ulp.Mark{Time: 10})
	c.Observe(host, call(1, 7, 1, 1), ulp.Mark{Time: 50})
	c.Observe(target, reply(1), ulp.Mark{Time: 70})
	if got := c.Summary().Slowest; got != 60 {
		t.Errorf("slowest = %d", got)
	}
}

func TestCommandsAreBounded(t *testing.T) {
	c := ulp.NewCommands(ulp.NVMe)
	for id := range uint16(2 * ulp.MaxOpen) {
		c.Observe(host, capsule(2, id, 1), ulp.Mark{Frame: uint64(id)})
	}
	if open := c.Summary().Open; len(open) != ulp.MaxOpen || open[0].Frame != 0 {
		t.Errorf("%d open, the oldest %+v", len(open), open[0])
	}
}

func TestCommandsAllocateNothing(t *testing.T) {
	c, xid := ulp.NewCommands(ulp.RPC), uint32(0)
	question, answer := call(0, 7, 1, 1), reply(0)
	allocs := testing.AllocsPerRun(10000, func() {
		xid++
		binary.BigEndian.PutUint32(question, xid)
		binary.BigEndian.PutUint32(question[28:], xid)
		binary.BigEndian.PutUint32(answer, xid-100)
		c.Observe(host, question, ulp.Mark{})
		c.Observe(target, answer, ulp.Mark{})
	})
	if open := len(c.Summary().Open); allocs != 0 || open != 100 {
		t.Errorf("%v allocations, %d open", allocs, open)
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(connect(1), completion(0))
	f.Add(xdrWords(9, 1, 32, 0, 1, 0, 0xAA, 64, 0, 0, 0, 1, 0xFFFFFFFF), reply(9))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, p := range []ulp.Protocol{ulp.NVMe, ulp.RPC} {
			c := ulp.NewCommands(p)
			c.Observe(host, first, ulp.Mark{})
			c.Observe(target, second, ulp.Mark{})
			if s := c.Summary(); len(s.Open)+2*int(s.Answered) > 2 {
				t.Fatalf("two messages gave %+v", s)
			}
		}
	})
}
