// Package storagetest writes the messages of storage protocols.
package storagetest

import (
	"encoding/binary"
	"slices"
)

var be, le = binary.BigEndian, binary.LittleEndian

// Every command that moves data offers this much memory at this address, under the key Key(id).
const (
	Address = 0x7F0000100000
	Length  = 4096
)

// Key returns the memory key of a command.
func Key(id int) uint32 { return 0x8000 + uint32(id) }

// Protocol writes a command that reads, and a reply.
type Protocol struct {
	Key, Title string
	Read       func(id int) []byte
	Reply      func(id int, status uint32) []byte
	// Grave is a status that means trouble, and Everyday one that does not.
	Grave, Everyday uint32
}

// Protocols lists all four.
var Protocols = []Protocol{
	{"nvme", "NVMe", NVMeRead, NVMeCompletion, 0x281, 0x83},
	{"nfs", "NFS", NFS4Read, NFSReply, 5, 2},
	{"smb", "SMB", SMBRead, SMBReply, 0xC0000185, 0xC0000034},
	{"iser", "iSER", ISERRead, ISERResponse, 3, 6},
}

// NVMeCommand returns a capsule that has no data.
func NVMeCommand(opcode byte, id int, namespace uint32) []byte {
	b := []byte{0: opcode, 1: 0x40, 39: 0x40, 63: 0}
	le.PutUint16(b[2:], uint16(id))
	le.PutUint32(b[4:], namespace)
	return b
}

// NVMeRead reads 8 blocks.
func NVMeRead(id int) []byte {
	b := NVMeCommand(2, id, 1)
	le.PutUint64(b[24:], Address)
	le.PutUint32(b[32:], Length)
	le.PutUint32(b[35:], Key(id))
	b[39], b[48] = 0x4F, 7
	return b
}

// NVMeWrite writes 8 blocks, which the target fetches.
func NVMeWrite(id int) []byte { return append([]byte{1}, NVMeRead(id)[1:]...) }

// NVMeCompletion takes a status's type and code.
func NVMeCompletion(id int, status uint32) []byte {
	return le.AppendUint16(le.AppendUint16(make([]byte, 12), uint16(id)), uint16(status<<1))
}

// XDR writes big-endian words.
func XDR(words ...uint32) (b []byte) {
	for _, w := range words {
		b = be.AppendUint32(b, w)
	}
	return b
}

// Secret stands wherever a message has a name, a credential or data.
const Secret = "s3cr3t!!"

func opaque() []byte { return append(XDR(uint32(len(Secret))), Secret...) }

// NFSCredits is what every reply grants.
const NFSCredits = 4

// RPCCall returns a call without chunks, up to its arguments.
func RPCCall(xid int, program, version, procedure uint32) []byte {
	return slices.Concat(XDR(uint32(xid), 1, 32, 0, 0, 0, 0), rpcHeader(xid, program, version, procedure))
}

func rpcHeader(xid int, program, version, procedure uint32) []byte {
	return slices.Concat(XDR(uint32(xid), 0, 2, program, version, procedure, 1), opaque(), XDR(0, 0))
}

// NFS4Read is a compound of SEQUENCE, PUTFH and READ, with a write chunk.
func NFS4Read(xid int) []byte {
	return slices.Concat(XDR(uint32(xid), 1, 32, 0, 0, 1, 1, Key(xid), Length, Address>>32, Address&0xFFFFFFFF, 0, 0),
		rpcHeader(xid, 100003, 4, 1), opaque(), XDR(2, 3, 53), make([]byte, 32), XDR(22), opaque(), XDR(25), make([]byte, 24), XDR(Length))
}

// NFSReply is accepted, and has a status of NFS.
func NFSReply(xid int, status uint32) []byte {
	return append(XDR(uint32(xid), 1, NFSCredits, 0, 0, 0, 0, uint32(xid), 1, 0, 0, 0, 0, status), Secret...)
}

// SMBTransfer puts data in an SMB Direct message, of which some bytes remain to be sent.
func SMBTransfer(data []byte, remaining int) []byte {
	b := []byte{0: 255, 2: 1, 12: 24, 23: 0}
	le.PutUint32(b[8:], uint32(remaining))
	le.PutUint32(b[16:], uint32(len(data)))
	return append(b, data...)
}

// SMB2 returns a header.
func SMB2(command uint16, id int, flags, status uint32) []byte {
	b := append([]byte("\xfeSMB\x40"), make([]byte, 59)...)
	le.PutUint32(b[8:], status)
	le.PutUint16(b[12:], command)
	le.PutUint32(b[16:], flags)
	le.PutUint64(b[24:], uint64(id))
	copy(b[40:], Secret)
	return b
}

// SMBRead has the data written by RDMA.
func SMBRead(id int) []byte {
	body := []byte{0: 49, 5: Length >> 8, 36: 1, 44: 112, 46: 16, 47: 0}
	copy(body[16:], Secret)
	return SMBTransfer(slices.Concat(SMB2(8, id, 0, 0), le.AppendUint32(le.AppendUint32(le.AppendUint64(body, Address), Key(id)), Length)), 0)
}

// SMBReply answers a READ.
func SMBReply(id int, status uint32) []byte {
	return SMBTransfer(append(SMB2(8, id, 1, status), Secret...), 0)
}

// SMBNegotiate returns the request and the response in which both sides declare a receive size.
func SMBNegotiate(size uint32) (request, response []byte) {
	sizes := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, size), size), 1<<20)
	return append([]byte{0, 1, 0, 1, 0, 0, 255, 0}, sizes...), append([]byte{1: 1, 3: 1, 5: 1, 8: 255, 10: 255, 18: 16, 19: 0}, sizes...)
}

// ISERRead is a READ(10) of 8 blocks.
func ISERRead(tag int) []byte {
	b := []byte{0: 0x14, 28: 0x01, 29: 0xC1, 60: 0x28, 68: 8, 75: 0}
	be.PutUint32(b[16:], Key(tag))
	be.PutUint64(b[20:], Address)
	be.PutUint32(b[44:], uint32(tag))
	be.PutUint32(b[48:], Length)
	return b
}

// ISERResponse is GOOD for a sense key of 0, and else CHECK CONDITION.
func ISERResponse(tag int, senseKey uint32) []byte {
	b := []byte{0: 0x10, 28: 0x21, 29: 0x80, 75: 0}
	if be.PutUint32(b[44:], uint32(tag)); senseKey == 0 {
		return b
	}
	b[31], b[35] = 2, 20
	return append(b, []byte{1: 18, 2: 0x70, 4: byte(senseKey), 19: 0}...)
}
