package storage_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
	st "github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
)

func headOf(b []byte) ulp.Head { return ulp.Head{Bytes: b, Size: len(b)} }

func with(b []byte, at int, values ...byte) []byte {
	copy(b[at:], values)
	return b
}

func gssCall(service uint32, arguments []byte) []byte {
	return slices.Concat(st.XDR(9, 1, 32, 0, 0, 0, 0, 9, 0, 2, 100003, 4, 1, 6, 20, 1, 0, 77, service, 0, 6, 8), []byte(st.Secret), arguments)
}

var messages = []struct {
	key   string
	bytes []byte
	want  string
}{
	{"nvme", st.NVMeRead(17), "NVMe Read, 8 blocks, CID 17"},
	{"nvme", append(with(st.NVMeWrite(1), 35, 0, 0, 0, 0, 1), st.Secret...), "NVMe Write, 8 blocks, CID 1"},
	{"nvme", with(with(st.NVMeRead(1), 40, 2, 0, 0xFF, 3), 48, 0), "NVMe Get Log Page, 4,096 bytes, CID 1"},
	{"nvme", st.NVMeCommand(0x06, 1, 1), "NVMe Identify, CID 1"},
	{"nvme", st.NVMeCommand(0x0C, 31, 0), "NVMe Asynchronous Event Request, CID 31 (waits)"},
	{"nvme", st.NVMeCommand(0x0C, 31, 1), "NVMe Verify, 1 block, CID 31"},
	{"nvme", st.NVMeCommand(0x7F, 0, 1), "NVMe Connect, CID 0"},
	{"nvme", st.NVMeCompletion(17, 0), "NVMe reply, CID 17"},
	{"nvme", st.NVMeCompletion(17, 0x4281), "NVMe reply, CID 17: Unrecovered Read Error"},

	{"nfs", st.NFS4Read(9), "NFS READ, 4,096 bytes, xid 0x00000009"},
	{"nfs", st.RPCCall(9, 100003, 3, 21), "NFS COMMIT, xid 0x00000009"},
	{"nfs", slices.Concat(st.RPCCall(9, 100003, 3, 7), st.XDR(8), []byte(st.Secret), st.XDR(0, 0, 512)), "NFS WRITE, 512 bytes, xid 0x00000009"},
	{"nfs", slices.Concat(st.RPCCall(9, 100003, 4, 1), st.XDR(0, 1, 1, 53), make([]byte, 32)), "NFS SEQUENCE, xid 0x00000009"},
	{"nfs", slices.Concat(st.RPCCall(9, 100003, 4, 1), st.XDR(0, 1, 3, 24, 9, 2, 0x1A, 0x30, 10)), "NFS GETATTR, xid 0x00000009"},
	{"nfs", slices.Concat(st.RPCCall(9, 100003, 4, 1), st.XDR(0, 1, 3, 24, 9, 2, 0x1A, 0x30, 8)), "NFS DELEGRETURN, xid 0x00000009"},
	{"nfs", st.RPCCall(9, 0x40000000, 1, 1), "NFS callback, xid 0x00000009 (waits)"},
	{"nfs", gssCall(2, st.XDR(100, 77, 0, 0, 1, 5)), "NFS COMMIT, xid 0x00000009"},
	{"nfs", gssCall(3, []byte(st.Secret+st.Secret)), "NFS COMPOUND, xid 0x00000009"},
	{"nfs", st.XDR(9, 1, 32, 1, 1, 0, 0xAA, 2000, 0, 0, 0, 0, 0), "NFS call, xid 0x00000009"},
	{"nfs", st.XDR(9, 1, 32, 1, 0, 0, 1, 1, 0xAA, 64, 0, 0), "NFS reply, xid 0x00000009"},
	{"nfs", st.XDR(9, 1, 32, 4, 2), "NFS reply, xid 0x00000009: ERR_CHUNK"},
	{"nfs", st.NFSReply(9, 2), "NFS reply, xid 0x00000009: NOENT"},

	{"smb", st.SMBRead(5), "SMB READ, 4,096 bytes, message 5"},
	{"smb", st.SMBTransfer(st.SMB2(0x0F, 5, 0, 0), 0), "SMB CHANGE_NOTIFY, message 5 (waits)"},
	{"smb", st.SMBReply(5, 0x103), "SMB reply, message 5: pending"},
	{"smb", st.SMBReply(5, 0xC000007F), "SMB reply, message 5: DISK_FULL"},
	{"smb", st.SMBTransfer(st.SMB2(0x0C, 5, 0, 0), 0), "control"},
	{"smb", st.SMBTransfer(st.SMB2(0x06, 6, 4, 0), 0), "control"},
	{"smb", st.SMBTransfer([]byte(st.Secret), 0), "control"},
	{"smb", st.SMBTransfer([]byte("\xfdSMB"+st.Secret), 0), "sealed"},

	{"iser", st.ISERRead(0x37), "iSER READ, 8 blocks, task 0x37"},
	{"iser", with(st.ISERRead(-1), 28, 0x40), "control"},
	{"iser", st.ISERResponse(0x37, 0), "iSER reply, task 0x37"},
	{"iser", st.ISERResponse(0x37, 3), "iSER reply, task 0x37: MEDIUM ERROR"},
}

func describe(p ulp.Protocol, m ulp.Message) string {
	switch {
	case m.Kind == ulp.Command && m.Waits:
		return ulp.DescribeCommand(p, &m) + " (waits)"
	case m.Kind == ulp.Command:
		return ulp.DescribeCommand(p, &m)
	case m.Kind == ulp.Response, m.Kind == ulp.Interim:
		return ulp.DescribeResponse(p, &m, nil)
	case m.Kind == ulp.Sealed:
		return "sealed"
	}
	return "control"
}

// traced returns the bytes that the parser read, and zeros for the rest.
func traced(p ulp.Protocol, h ulp.Head) []byte {
	h.Trace = new(ulp.Trace)
	p.Parse(h)
	kept := make([]byte, len(h.Bytes))
	for i := range min(len(kept), ulp.HeadLen) {
		if h.Trace.Read[i] {
			kept[i] = h.Bytes[i]
		}
	}
	return kept
}

func TestMessages(t *testing.T) {
	for _, tt := range messages {
		p, h := storage.Named(tt.key), headOf(tt.bytes)
		if m, ok := p.Parse(h); !ok || describe(p, m) != tt.want {
			t.Errorf("got %q, %v; want %q", describe(p, m), ok, tt.want)
		}
		if guess, _ := storage.Guess(h); guess != nil && guess != p {
			t.Errorf("%s passes for %s", tt.want, guess.Traits().Title)
		}
		if bytes.Contains(traced(p, h), []byte(st.Secret[:4])) {
			t.Errorf("%s: the parser reads user data", tt.want)
		}
		if n := testing.AllocsPerRun(10, func() { p.Parse(h) }); n != 0 {
			t.Errorf("%s: %v allocations", tt.want, n)
		}
	}
}

func TestCommandsNameTheirBuffers(t *testing.T) {
	for _, protocol := range st.Protocols {
		p, m := storage.Guess(headOf(protocol.Read(3)))
		holds := func(b ulp.Buffer) bool {
			return b.Holds(st.Key(3), st.Address+st.Length-1) && !b.Holds(st.Key(3), st.Address+st.Length)
		}
		if p != storage.Named(protocol.Key) || m.Proof < ulp.Consistent || !slices.ContainsFunc(m.Buffers[:], holds) {
			t.Errorf("%s: %+v", protocol.Key, m)
		}
	}
}

func TestOtherTrafficIsNoStorage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fills := []func(i int) byte{
		func(int) byte { return byte(random.Uint32()) },
		func(int) byte { return 0 },
		func(i int) byte { return byte(i) },
		func(int) byte { return []byte{0, 0, 0, 1, 0x40}[random.IntN(5)] & byte(-random.IntN(2)) }, // small numbers
	}
	for n := range 20000 {
		b := make([]byte, []int{16, 20, 32, 64, 76, 128}[n%6])
		for i := range b {
			b[i] = fills[n/6%len(fills)](i)
		}
		if p, m := storage.Guess(headOf(b)); m.Proof >= ulp.Consistent {
			t.Fatalf("%x passes for %s", b, p.Traits().Title)
		}
	}
}

// A parser gives the same for a message with all but its trace zeroed, which redaction relies on.
func FuzzParse(f *testing.F) {
	for _, tt := range messages {
		f.Add(tt.bytes, uint16(0))
		f.Add(tt.bytes[:len(tt.bytes)/2], uint16(len(tt.bytes)/2))
	}
	f.Fuzz(func(t *testing.T, b []byte, cut uint16) {
		h := ulp.Head{Bytes: b, Size: len(b) + int(cut)}
		for _, p := range storage.Protocols {
			m, ok := p.Parse(h)
			if !ok {
				continue
			}
			if again, ok := p.Parse(ulp.Head{Bytes: traced(p, h), Size: h.Size}); !ok || again != m || describe(p, m) == "" {
				t.Fatalf("%s: %+v, and from its trace %+v", p.Traits().Title, m, again)
			}
		}
	})
}
