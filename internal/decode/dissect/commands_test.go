package dissect_test

import (
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	st "github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
)

func TestStorageCommandsAreNamed(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	c, s := w.Pair(w.Host(1), w.Host(2))
	s.SendBytes(st.NVMeCompletion(17, 0))
	c.SendBytes(st.NVMeRead(17))
	s.SendBytes(st.NVMeCompletion(17, 0x281))
	c.SendBytes(st.RPCCall(9, 100003, 3, 3))
	s.SendBytes(st.NFSReply(9, 2))
	want := []string{
		"16 bytes", "NVMe Read, 8 blocks, CID 17", "NVMe reply, CID 17: Unrecovered Read Error",
		"NFS LOOKUP, xid 0x00000009", "NFS LOOKUP reply, xid 0x00000009: NOENT",
	}
	var d dissect.Dissector
	for i, f := range w.Frames() {
		if got := d.Dissect(&f).Info; !strings.HasSuffix(got, want[i]) {
			t.Errorf("got %q, want it to end in %q", got, want[i])
		}
	}
}
