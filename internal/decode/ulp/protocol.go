package ulp

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Protocol reads the messages of one storage protocol. It keeps no state.
type Protocol interface {
	Traits() *Traits
	// Parse reads the start of a SEND, and reports whether it can be of this protocol. It does not allocate.
	Parse(Head) (Message, bool)
	// Name is the protocol's own for an operation, as in "Read" or "COMMIT".
	Name(Op) string
	// Status says what a reply's code, other than 0, means for an operation. It does not allocate.
	Status(op Op, code uint32) Status
}

// Traits are the constants of a protocol.
type Traits struct {
	Service Service
	// Key names the protocol in options and in JSON, and Title in prose.
	Key, Title string
	// IDFormat writes a command's ID, as in "CID %d".
	IDFormat string
	// ReusesIDs is set if a command may take the ID of one that has just been answered.
	ReusesIDs bool
}

// Op is an operation, in a code that only its protocol can read.
type Op uint32

// Kind is the part that a message plays.
type Kind uint8

// The kinds of message.
const (
	Control Kind = iota // takes no part in matching
	Command
	Response
	Either  // a command or a response, cut off before it says which
	Interim // says that the response will come when it is ready
	Sealed  // encrypted or compressed
	Unread  // cut off before its ID
)

// Proof is how well a message's structure alone shows its protocol.
type Proof uint8

// The degrees of proof.
const (
	Loose      Proof = iota // readable, if the protocol is known
	Fits                    // its reserved and enumerated fields are right
	Consistent              // and two of its fields say the same thing
	Certain                 // it has a magic number
)

// Message is what the start of a SEND says.
type Message struct {
	ID uint64
	// Buffers are the memory that a command offers to RDMA READs and WRITEs.
	Buffers [2]Buffer
	Op      Op
	// Status is a response's. 0 is success.
	Status uint32
	// Bytes is the data that a command reads or writes, and Blocks the same in a disk's blocks.
	Bytes, Blocks uint32
	// Size is the whole message's, where its header says.
	Size uint32
	// MaxReceive and MaxOpen, unless 0, are the largest message and the most open commands that the sender takes.
	MaxReceive, MaxOpen uint32

	Kind  Kind
	Proof Proof
	// Waits marks a command that is answered only when something happens, or that may take any time.
	Waits bool
	// Flushes marks a command that has a cache written back, however much that holds.
	Flushes bool
	// Heartbeat marks a command that only asks whether the peer is alive.
	Heartbeat bool
	// Backward marks a command that a server sends to its client.
	Backward bool
	// Identifies marks a command whose data describes an NVMe controller, as [CapsuleSize] reads it.
	Identifies bool
	// More is set if the message goes on in the next SEND.
	More bool
}

// Buffer is a range of registered memory.
type Buffer struct {
	Address     uint64
	Key, Length uint32
}

// Holds reports whether an RDMA READ or WRITE begins in the buffer.
func (b Buffer) Holds(key uint32, address uint64) bool {
	return b.Key == key && address-b.Address < uint64(b.Length)
}

// Fault says whether a status means trouble, and whose.
type Fault uint8

// The faults.
const (
	Success     Fault = iota
	Everyday          // such as a missing file, or a feature that is probed for
	ServerFault       // the server or its storage cannot do its work
	ClientFault       // the command was malformed, or outside what was agreed
)

// Status is the meaning of a reply's code.
type Status struct {
	// Name is "" for a code that is not listed.
	Name  string
	Fault Fault
}

// Statuses lists a protocol's codes.
type Statuses map[uint32]Status

// Of takes a code that is not listed for an everyday one.
func (t Statuses) Of(code uint32) Status {
	if s, listed := t[code]; listed {
		return s
	}
	return Status{Fault: Everyday}
}

// Label names a command: "NVMe Read, CID 17".
func Label(p Protocol, op Op, id uint64) string {
	return p.Traits().Title + " " + p.Name(op) + ", " + fmt.Sprintf(p.Traits().IDFormat, id)
}

// DescribeCommand names a command with its size: "NVMe Read, 8 blocks, CID 17".
func DescribeCommand(p Protocol, m *Message) string {
	text := p.Traits().Title + " " + p.Name(m.Op) + ", "
	switch {
	case m.Blocks > 0:
		text += words.Count(m.Blocks, "block") + ", "
	case m.Bytes > 0:
		text += words.Count(m.Bytes, "byte") + ", "
	}
	return text + fmt.Sprintf(p.Traits().IDFormat, m.ID)
}

// DescribeResponse names a response, by its command if that is known: "NFS LOOKUP reply, xid 0x5c3e0a01: NOENT".
func DescribeResponse(p Protocol, m *Message, command *Message) string {
	text, op := p.Traits().Title, m.Op
	if command != nil {
		op = command.Op
		text += " " + p.Name(op)
	}
	text += " reply, " + fmt.Sprintf(p.Traits().IDFormat, m.ID)
	switch {
	case m.Kind == Interim:
		return text + ": pending"
	case m.Status != 0 && p.Status(op, m.Status).Fault != Success:
		return text + ": " + StatusName(p, op, m.Status)
	}
	return text
}

// StatusName words a reply's code.
func StatusName(p Protocol, op Op, code uint32) string {
	if name := p.Status(op, code).Name; name != "" {
		return name
	}
	return fmt.Sprintf("status %#x", code)
}
