package ulp

import (
	"encoding/binary"
	"fmt"
)

// The RPC-over-RDMA header (RFC 8166): four words, then three chunk lists.
const (
	rpcVersionAt = 4
	rpcTypeAt    = 12
	rpcListsAt   = 16
	rpcSegment   = 16

	rdmaMessage   = 0
	rdmaNoMessage = 1 // the RPC message travels in a chunk

	rpcCall = 0

	programNFS      = 100003
	programNFSACL   = 100227
	programCallback = 0x40000000
)

var nfs3Procedures = []string{
	"NULL", "GETATTR", "SETATTR", "LOOKUP", "ACCESS", "READLINK", "READ", "WRITE", "CREATE", "MKDIR", "SYMLINK",
	"MKNOD", "REMOVE", "RMDIR", "RENAME", "LINK", "READDIR", "READDIRPLUS", "FSSTAT", "FSINFO", "PATHCONF", "COMMIT",
}

// rpcProcedure is zero if the call's own header was not seen.
type rpcProcedure struct{ program, version, procedure uint32 }

func (p rpcProcedure) name(xid uint32) string {
	name := "RPC call"
	switch {
	case p.program == programNFS && p.version == 3:
		name = "NFSv3 " + word(nfs3Procedures, uint64(p.procedure), "procedure")
	case p.program == programNFS && p.version == 4:
		name = "NFSv4 " + word([]string{"NULL", "COMPOUND"}, uint64(p.procedure), "procedure")
	case p.program == programNFSACL:
		name = "NFS ACL call"
	case p.program == programCallback:
		name = "NFS callback"
	case p.program != 0:
		name = fmt.Sprintf("RPC call to program %d, procedure %d", p.program, p.procedure)
	}
	return fmt.Sprintf("%s, XID %#08x", name, xid)
}

// observeRPC opens a call only where the bytes prove that it is one. On the
// backchannel the server calls and the client replies, so the sender does not tell.
func (c *Commands) observeRPC(fromClient bool, head []byte, at Mark) {
	if len(head) < rpcVersionAt {
		clear(c.open) // it may be the reply to any of them
		return
	}
	xid := binary.BigEndian.Uint32(head)
	procedure, isCall := parseRPCCall(fromClient, head)
	if !isCall {
		c.answer(keyOf(!fromClient, xid), at)
		return
	}
	// The same XID again is a resend, and the wait began with the first.
	key := keyOf(fromClient, xid)
	if _, open := c.open[key]; !open {
		c.ask(key, pending{at: at, rpc: procedure})
	}
}

func parseRPCCall(fromClient bool, head data) (p rpcProcedure, isCall bool) {
	kind := head.big(rpcTypeAt, 4)
	if head.big(rpcVersionAt, 4) != 1 || kind != rdmaMessage && kind != rdmaNoMessage {
		return p, false
	}
	body, hasChunks := skipChunkLists(head)
	if kind == rdmaNoMessage || len(head) < body+8 {
		return p, fromClient && hasChunks // the backchannel uses no chunks
	}
	if head.big(body, 4) != head.big(0, 4) || head.big(body+4, 4) != rpcCall {
		return p, false
	}
	if len(head) >= body+24 {
		p = rpcProcedure{uint32(head.big(body+12, 4)), uint32(head.big(body+16, 4)), uint32(head.big(body+20, 4))}
	}
	return p, true
}

// skipChunkLists returns where the RPC message begins, which is past the end of
// head if the lists are cut.
func skipChunkLists(head data) (body int, hasChunks bool) {
	at := rpcListsAt
	present := func() bool {
		at += 4
		return head.big(at-4, 4) != 0
	}
	skipArray := func() { at += 4 + rpcSegment*int(min(head.big(at, 4), uint64(len(head)))) }
	for present() {
		at += 4 + rpcSegment // a position, then one segment
	}
	for present() {
		skipArray()
	}
	if present() {
		skipArray()
	}
	return at, at > rpcListsAt+3*4
}
