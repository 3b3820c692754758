package rpc

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// An operation is a family and a number in it. 0 is a call whose header is in a chunk, or was cut off.
const (
	number ulp.Op = 0xFF
	family ulp.Op = 0xF00

	version3 ulp.Op = 0x100 // a procedure
	version4 ulp.Op = 0x200 // the main operation of a compound
	compound ulp.Op = 0x300 // whose operations cannot be read
	acl      ulp.Op = 0x400
	callback ulp.Op = 0x500
	other    ulp.Op = 0x600

	// wrapped is set if RPCSEC_GSS puts something else where the reply has its status.
	wrapped ulp.Op = 0x1000
)

const (
	programNFS      = 100003
	programACL      = 100227
	programCallback = 0x40000000 // and above: the client chooses it

	read3, write3, commit3 = 6, 7, 21
)

// The operations of NFS 4 that are looked into.
const (
	opCommit    = 5
	opGetAttr   = 9
	opGetFH     = 10
	opPutFH     = 22
	opPutPubFH  = 23
	opPutRootFH = 24
	opRead      = 25
	opRestoreFH = 31
	opSaveFH    = 32
	opWrite     = 38
	opSequence  = 53
	opCopy      = 60
	opReadPlus  = 68
)

// nfs names a call, from its arguments if they are in the clear.
func (x *xdr) nfs(m *ulp.Message, program, version, procedure uint32, readable bool) {
	switch {
	case program >= programCallback:
		m.Op, m.Waits, m.Backward = callback, true, true
	case program == programACL:
		m.Op = acl
	case program != programNFS || version != 3 && version != 4:
		m.Op = other
	case version == 3 || procedure == 0:
		m.Op = version3 | ulp.Op(min(procedure, uint32(number)))
		m.Flushes = procedure == commit3
		if readable && (procedure == read3 || procedure == write3) {
			x.skipOpaque() // the file handle
			x.skip(8)      // the offset
			m.Bytes = x.word()
		}
	case readable:
		x.compound(m)
	default:
		m.Op = compound
	}
}

// compound goes by the first operation that does more than pick a session or a file, or else by the last.
// A GETATTR goes before an operation that ends access to the file, such as CLOSE.
func (x *xdr) compound(m *ulp.Message) {
	const sessionAndSlot, stateAndOffset = 32, 24
	x.skipOpaque() // the tag
	x.word()       // the minor version
	m.Op = compound
	for count := x.word(); count > 0; count-- {
		op := x.word()
		if !x.whole() {
			m.Op = compound
			return
		}
		if op == opGetFH && m.Op == version4|opGetAttr {
			continue
		}
		switch m.Op = version4 | ulp.Op(min(op, uint32(number))); op {
		case opPutPubFH, opPutRootFH, opGetFH, opSaveFH, opRestoreFH:
		case opSequence:
			x.skip(sessionAndSlot)
		case opGetAttr:
			x.skip(4 * min(x.word(), ulp.HeadLen)) // the bitmap
		case opPutFH:
			x.skipOpaque()
		case opWrite:
			x.skip(4) // how stable
			fallthrough
		case opRead, opReadPlus:
			x.skip(stateAndOffset)
			m.Bytes = x.word()
			return
		default:
			m.Waits, m.Flushes = op == opCopy, op == opCommit
			return
		}
	}
}

var procedures3 = [number + 1]string{
	"NULL", "GETATTR", "SETATTR", "LOOKUP", "ACCESS", "READLINK", "READ", "WRITE", "CREATE", "MKDIR", "SYMLINK",
	"MKNOD", "REMOVE", "RMDIR", "RENAME", "LINK", "READDIR", "READDIRPLUS", "FSSTAT", "FSINFO", "PATHCONF", "COMMIT",
}

var operations4 = [number + 1]string{
	3: "ACCESS", "CLOSE", "COMMIT", "CREATE", "DELEGPURGE", "DELEGRETURN", "GETATTR",
	10: "GETFH", "LINK", "LOCK", "LOCKT", "LOCKU", "LOOKUP", "LOOKUPP", "NVERIFY", "OPEN", "OPENATTR",
	20: "OPEN_CONFIRM", "OPEN_DOWNGRADE", "PUTFH", "PUTPUBFH", "PUTROOTFH", "READ", "READDIR", "READLINK", "REMOVE", "RENAME",
	30: "RENEW", "RESTOREFH", "SAVEFH", "SECINFO", "SETATTR", "SETCLIENTID", "SETCLIENTID_CONFIRM", "VERIFY", "WRITE", "RELEASE_LOCKOWNER",
	40: "BACKCHANNEL_CTL", "BIND_CONN_TO_SESSION", "EXCHANGE_ID", "CREATE_SESSION", "DESTROY_SESSION",
	45: "FREE_STATEID", "GET_DIR_DELEGATION", "GETDEVICEINFO", "GETDEVICELIST", "LAYOUTCOMMIT",
	50: "LAYOUTGET", "LAYOUTRETURN", "SECINFO_NO_NAME", "SEQUENCE", "SET_SSV",
	55: "TEST_STATEID", "WANT_DELEGATION", "DESTROY_CLIENTID", "RECLAIM_COMPLETE", "ALLOCATE",
	60: "COPY", "COPY_NOTIFY", "DEALLOCATE", "IO_ADVISE", "LAYOUTERROR", "LAYOUTSTATS", "OFFLOAD_CANCEL", "OFFLOAD_STATUS", "READ_PLUS", "SEEK",
	70: "WRITE_SAME", "CLONE", "GETXATTR", "SETXATTR", "LISTXATTRS", "REMOVEXATTR",
}

// Name implements ulp.Protocol.
func (Protocol) Name(op ulp.Op) string {
	name := ""
	switch op & family {
	case version3:
		name = procedures3[op&number]
	case version4:
		name = operations4[op&number]
	case compound:
		name = "COMPOUND"
	case acl:
		name = "ACL call"
	case callback:
		name = "callback"
	default:
		name = "call"
	}
	if name == "" {
		return fmt.Sprintf("operation %d", op&number)
	}
	return name
}

// A status is NFS's own, or one of a layer below it.
const (
	notAccepted    = 1 << 24
	denied         = 2 << 24
	transportError = 3 << 24
)

var statuses = ulp.Statuses{
	1:     {Name: "PERM", Fault: ulp.Everyday},
	2:     {Name: "NOENT", Fault: ulp.Everyday},
	5:     {Name: "IO", Fault: ulp.ServerFault},
	6:     {Name: "NXIO", Fault: ulp.Everyday}, // SEEK gives it at the end of a file
	13:    {Name: "ACCES", Fault: ulp.Everyday},
	17:    {Name: "EXIST", Fault: ulp.Everyday},
	20:    {Name: "NOTDIR", Fault: ulp.Everyday},
	21:    {Name: "ISDIR", Fault: ulp.Everyday},
	22:    {Name: "INVAL", Fault: ulp.Everyday},
	28:    {Name: "NOSPC", Fault: ulp.ServerFault},
	30:    {Name: "ROFS", Fault: ulp.Everyday},
	66:    {Name: "NOTEMPTY", Fault: ulp.Everyday},
	69:    {Name: "DQUOT", Fault: ulp.Everyday},
	70:    {Name: "STALE", Fault: ulp.Everyday},
	10001: {Name: "BADHANDLE", Fault: ulp.ClientFault},
	10004: {Name: "NOTSUPP", Fault: ulp.Everyday},
	10006: {Name: "SERVERFAULT", Fault: ulp.ServerFault},
	10008: {Name: "DELAY", Fault: ulp.Everyday},
	10010: {Name: "DENIED", Fault: ulp.Everyday},
	10011: {Name: "EXPIRED", Fault: ulp.ClientFault},
	10013: {Name: "GRACE", Fault: ulp.Everyday},
	10018: {Name: "RESOURCE", Fault: ulp.ServerFault},
	10021: {Name: "MINOR_VERS_MISMATCH", Fault: ulp.Everyday},
	10036: {Name: "BADXDR", Fault: ulp.ClientFault},
	10052: {Name: "BADSESSION", Fault: ulp.ServerFault},
	10053: {Name: "BADSLOT", Fault: ulp.ClientFault},
	10063: {Name: "SEQ_MISORDERED", Fault: ulp.ClientFault},
	10065: {Name: "REQ_TOO_BIG", Fault: ulp.ClientFault},
	10078: {Name: "DEADSESSION", Fault: ulp.ServerFault},

	notAccepted | 1:    {Name: "PROG_UNAVAIL", Fault: ulp.Everyday},
	notAccepted | 2:    {Name: "PROG_MISMATCH", Fault: ulp.Everyday},
	notAccepted | 3:    {Name: "PROC_UNAVAIL", Fault: ulp.Everyday},
	notAccepted | 4:    {Name: "GARBAGE_ARGS", Fault: ulp.ClientFault},
	notAccepted | 5:    {Name: "SYSTEM_ERR", Fault: ulp.ServerFault},
	denied:             {Name: "RPC_MISMATCH", Fault: ulp.ClientFault},
	denied | 1:         {Name: "AUTH_ERROR", Fault: ulp.Everyday}, // an expired ticket is renewed, and the call sent again
	transportError | 1: {Name: "ERR_VERS", Fault: ulp.ClientFault},
	transportError | 2: {Name: "ERR_CHUNK", Fault: ulp.ClientFault},
}

// Status implements ulp.Protocol.
func (Protocol) Status(op ulp.Op, code uint32) ulp.Status {
	if code < notAccepted && (op&wrapped != 0 || op == other || op == version3) {
		return ulp.Status{} // it is no status
	}
	return statuses.Of(code)
}
