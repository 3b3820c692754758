package ulp

import (
	"cmp"
	"slices"
	"time"
)

// MaxOpen bounds the commands that one connection remembers; RDMA queues are a
// few hundred deep. Beyond it the newest go unwatched, since a hang shows in the oldest.
const MaxOpen = 1024

// HeadLen is how much of a message [Commands.Observe] can use. Less will often do.
const HeadLen = 192

// Mark locates a message in the capture.
type Mark struct {
	Frame    uint64
	Time     int64  // nanoseconds since 1970
	Sequence uint32 // the PSN, or the position in the TCP stream
}

// Command is a command that has had no reply.
type Command struct {
	Name       string // as in "NVMe Read, command ID 0x12"
	FromClient bool
	Mark
}

// Summary is what became of a connection's commands.
type Summary struct {
	Answered uint64
	Slowest  time.Duration
	// Open is oldest first, and leaves out commands that are meant to wait.
	Open []Command
}

// Commands matches the commands of one connection to their replies.
// All methods do nothing on a nil *Commands.
type Commands struct {
	protocol Protocol
	queue    nvmeQueue
	open     map[commandKey]pending
	answered uint64
	slowest  int64
}

// commandKey is an ID with the side that chose it, because RPC's backchannel
// has IDs of its own. It is one number so that the map hashes it quickly.
type commandKey uint64

func keyOf(fromClient bool, id uint32) commandKey {
	if fromClient {
		return commandKey(id)<<1 | 1
	}
	return commandKey(id) << 1
}

func (k commandKey) id() uint32       { return uint32(k >> 1) }
func (k commandKey) fromClient() bool { return k&1 != 0 }

// pending holds what is needed to name a command later.
type pending struct {
	at   Mark
	nvme nvmeOperation
	rpc  rpcProcedure
}

// NewCommands returns nil for a protocol whose commands cannot be matched.
func NewCommands(p Protocol) *Commands {
	if p != NVMe && p != RPC {
		return nil
	}
	return &Commands{protocol: p}
}

// Observe takes the first bytes of each SEND message, once each and in order.
// It does not keep head.
func (c *Commands) Observe(fromClient bool, head []byte, at Mark) {
	switch {
	case c == nil:
	case c.protocol == RPC:
		c.observeRPC(fromClient, head, at)
	case fromClient:
		c.observeNVMeCommand(head, at)
	default:
		c.observeNVMeCompletion(head, at)
	}
}

// Summary returns a copy that later calls do not change.
func (c *Commands) Summary() Summary {
	if c == nil {
		return Summary{}
	}
	s := Summary{Answered: c.answered, Slowest: time.Duration(c.slowest)}
	for key, p := range c.open {
		name := p.rpc.name(key.id())
		if c.protocol == NVMe {
			name = p.nvme.name(key.id())
		}
		s.Open = append(s.Open, Command{Name: name, FromClient: key.fromClient(), Mark: p.at})
	}
	slices.SortFunc(s.Open, func(a, b Command) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Frame, b.Frame),
			cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Name, b.Name))
	})
	return s
}

func (c *Commands) ask(key commandKey, p pending) {
	if c.open == nil {
		c.open = make(map[commandKey]pending)
	}
	if len(c.open) < MaxOpen {
		c.open[key] = p
	}
}

func (c *Commands) answer(key commandKey, at Mark) {
	if p, ok := c.open[key]; ok {
		delete(c.open, key)
		c.answered++
		c.slowest = max(c.slowest, at.Time-p.at.Time)
	}
}
