package command_test

import (
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/command"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	st "github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
)

const client, server = record.Client, record.Server

// wire is a connection on which a microsecond passes with each packet.
type wire struct {
	command.Tracker
	sides [2]*command.Side
	now   record.Moment
}

func (w *wire) tick() record.Moment {
	w.now.Frame++
	w.now.Time += int64(time.Microsecond)
	return w.now
}

func (w *wire) wait(d time.Duration) { w.now.Time += int64(d) }

func (w *wire) send(from record.Role, b []byte) {
	w.packet(from, command.Packet{Head: ulp.Head{Bytes: b, Size: len(b)}, First: true, Last: true})
}

func (w *wire) packet(from record.Role, p command.Packet) {
	if p.Moment = w.tick(); w.sides[from] == nil {
		if w.sides[from] = w.Recognize(ulp.Unknown, p.Head); w.sides[from] == nil {
			return
		}
		w.sides[from.Peer()] = w.Partner(w.sides[from])
	}
	if !w.sides[from].Send(w.sides[from.Peer()], &p) {
		w.sides = [2]*command.Side{}
	}
}

func (w *wire) record() *record.Commands { return w.sides[client].Record(w.sides[server]) }

func TestTimeIsDivided(t *testing.T) {
	const us, ms = time.Microsecond, time.Millisecond
	var w wire
	w.send(client, st.NVMeWrite(1))
	host, target := w.sides[client], w.sides[server]
	target.Read(host, st.Key(1), st.Address, 7, w.tick())
	w.wait(2*ms - us)
	target.ReadData(host, 7, false, w.tick())
	w.wait(3*ms - us)
	target.ReadData(host, 7, true, w.tick())
	w.wait(50*ms - 2*us)
	w.send(server, st.NVMeCompletion(1, 0))
	if got, want := w.record().Kinds[0].Split, (record.Split{Client: 2 * ms, Network: 3 * ms, Server: 50 * ms}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAReplyThatIsSentAgainEndsLater(t *testing.T) {
	var w wire
	w.send(client, st.NVMeRead(1))
	w.sides[server].Transport.Resends = true
	w.send(server, st.NVMeCompletion(1, 0))
	w.wait(time.Second - time.Microsecond)
	w.sides[server].Resend(w.sides[client], 0, w.tick())
	if got, want := w.record().Kinds[0].Split, (record.Split{Network: time.Second, Server: time.Microsecond}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAReplyWhoseEndIsMissedEndsWithWhatWasSeen(t *testing.T) {
	var w wire
	w.send(client, st.NFS4Read(1))
	w.packet(server, command.Packet{Head: ulp.Head{Bytes: st.NFSReply(1, 0), Size: 1024}, First: true})
	w.wait(time.Minute)
	w.send(server, st.NFSReply(2, 0))
	if answered, slowest := w.record().Answered(); answered != 1 || slowest != time.Microsecond {
		t.Errorf("%d answered, the slowest in %v", answered, slowest)
	}
}

func TestTheWaitBeginsWithTheFirstCall(t *testing.T) {
	var w wire
	w.send(client, st.NFS4Read(1))
	w.send(client, st.NFS4Read(1))
	w.send(server, st.NFSReply(1, 0))
	if answered, slowest := w.record().Answered(); answered != 1 || slowest != 2*time.Microsecond {
		t.Errorf("%d answered, the slowest in %v", answered, slowest)
	}
}

func TestCallsThatAreCutShortAreMatched(t *testing.T) {
	var w wire
	w.send(client, st.NFS4Read(1))
	for from, b := range [][]byte{st.NFS4Read(2), st.NFSReply(2, 0)} {
		w.packet(record.Role(from), command.Packet{Head: ulp.Head{Bytes: b[:24], Size: len(b)}, First: true, Last: true})
	}
	if answered, _ := w.record().Answered(); answered != 1 || len(w.record().Open) != 1 {
		t.Errorf("got %+v", w.record())
	}
}

func TestAGuessNeedsRepliesThatMatch(t *testing.T) {
	var w wire
	w.send(client, st.NVMeCommand(0x18, 1, 0))
	if w.send(server, st.NVMeCompletion(2, 0)); w.record() != nil {
		t.Error("recognised without a matching reply")
	}
	if w.send(server, make([]byte, 17)); w.sides[client] != nil {
		t.Error("still followed after a message of another protocol")
	}
}

func TestOpenCommandsAreBounded(t *testing.T) {
	var w wire
	for id := range 2000 {
		w.send(client, st.NVMeRead(id))
	}
	if open, lost := w.record().Open, w.Evictions()[1]; len(open) != lost.Limit || open[0].ID != 0 || lost.Count != 2000-1024 {
		t.Errorf("%d open from %+v on, and %+v", len(open), open[0], lost)
	}
}

func TestMissedRepliesDoNotFillTheQueue(t *testing.T) {
	var w wire
	const calls = 10000
	for xid := range calls {
		if w.send(client, st.NFS4Read(xid)); xid%2 == 0 {
			w.sides[server].Illegible(1, w.tick().Time)
		} else {
			w.send(server, st.NFSReply(xid, 0))
		}
	}
	if r := w.record(); r.Kinds[0].Answered != calls/2 || int(r.Kinds[0].Unknown)+len(r.Open) != calls/2 || r.TooMany != nil {
		t.Errorf("%d answered, %d unknown, %d open", r.Kinds[0].Answered, r.Kinds[0].Unknown, len(r.Open))
	}
}

func TestCommandsAllocateNothing(t *testing.T) {
	for _, p := range st.Protocols {
		var w wire
		read, reply := p.Read(1), p.Reply(1, p.Everyday)
		if n := testing.AllocsPerRun(1000, func() { w.send(client, read); w.send(server, reply) }); n != 0 {
			t.Errorf("%s: %v allocations", p.Title, n)
		}
	}
}

// Each step is a byte of flags, and a message of the same protocol or from the fuzzer.
func FuzzSides(f *testing.F) {
	for i, p := range st.Protocols {
		f.Add(uint8(i), []byte{0, 1, 0x10, 0x08, 0x12, 0x05, 0x11, 0x80, 0x41}, p.Read(2))
	}
	f.Fuzz(func(t *testing.T, protocol uint8, steps, other []byte) {
		p := st.Protocols[int(protocol)%len(st.Protocols)]
		w := wire{Tracker: command.Tracker{Naming: true}}
		for _, step := range steps {
			from, id := record.Role(step&1), int(step>>4&3)
			b := [2][]byte{p.Read(id), p.Reply(id, 0)}[from]
			if step&2 != 0 {
				b = other
			}
			w.packet(from, command.Packet{Head: ulp.Head{Bytes: b, Size: len(b)}, First: step&4 == 0, Last: step&8 == 0, Overdue: step&0x40 != 0})
			if own, peer := w.sides[from], w.sides[from.Peer()]; own != nil && step&0x80 != 0 {
				own.Read(peer, st.Key(id), st.Address, uint32(id), w.tick())
				own.ReadData(peer, uint32(id), true, w.tick())
				own.Illegible(1, w.now.Time)
			}
		}
		r := w.record()
		if r == nil {
			return
		}
		answered, _ := r.Answered()
		if int(answered)+len(r.Open) > len(steps) {
			t.Fatalf("%d messages gave %+v", len(steps), r)
		}
		for _, k := range r.Kinds {
			if c := k.Slowest; c.Network+c.Server+c.Client != c.Took() || min(c.Network, c.Server, c.Client) < 0 {
				t.Fatalf("%v is divided into %+v", c.Took(), c.Split)
			}
		}
	})
}
