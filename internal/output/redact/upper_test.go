package redact

import (
	"bytes"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/alias"
)

// A message is written in hex. KEY and ADDRESS must become their aliases (yek and
// sserdda are little-endian), DATA must go, and all else must stay.
func TestUpperProtocolsKeepOnlyTheirHeaders(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("00", n) }
	const lustre, lustreNID = "911be90b 1200", "sserdda 00000500 0100000000000000"
	aliases, err := alias.Open(filepath.Join(t.TempDir(), "mapping.txt"))
	if err != nil {
		t.Fatal(err)
	}
	key, address, data := []byte{0x12, 0x34, 0x56, 0x78}, []byte{192, 0, 2, 1}, []byte("mine")
	keyAlias, addressAlias := slices.Clone(key), slices.Clone(address)
	aliases.MemoryKey(keyAlias)
	aliases.IPv4(addressAlias)

	for _, c := range []struct {
		service string
		private bool
		message string
	}{
		{"NVMe-oF", false, "0140 0700 01000000" + zeros(16) + "0010000000000000 001000 yek 4f 08" + zeros(23) + "DATA"},
		{"NVMe-oF", false, strings.Repeat("DATA", 20)},
		{"RPC-over-RDMA", false, "00000009 00000001 00000020 00000000 00000001 00000064 KEY 00001000 0000000000002000 00000000" +
			"00000001 00000001 KEY 00001000 0000000000003000 00000000 00000000 00000009 00000000 00000002 000186a3 00000003 00000007" +
			"00000001 00000004 DATA 00000000 00000000 00000008 DATA DATA DATA DATA 00001000 DATA"},
		{"iSER", false, "18000000 KEY 0000000000002000 00000000" + zeros(8) + "01a1" + zeros(30) + "2a" + zeros(15) + "DATA"},
		{"SRP", false, "0200000000100000 0000000000000007" + zeros(16) + "2a" + zeros(15) + "0000000000002000 KEY 00001000 DATA"},
		{"SMB Direct", false, "ff00 0100 00000000 00000000 18000000 70000000 00000000 fe534d42 4000 0100 00000000 0500" + zeros(26) + "DATA DATA"},
		{"SMB Direct", false, "ff00 0100 00000000 00000000 18000000 70000000" + strings.Repeat("DATA", 8)},
		{"Lustre", false, lustre + "d101 80000000 DATA" + lustreNID + lustreNID + "sserdda 00000500 sserdda 00000500 3930" + zeros(54) + "DATA"},
		{"Lustre", true, lustre + "c000 38000000 DATA" + lustreNID + lustreNID + "0800 0001 00100000 DATA"},
		{"RDS", true, "ADDRESS ADDRESS 0401" + zeros(18)},
		{"", false, "DATA DATA"},
	} {
		r := redactor{aliases: aliases, upper: uppers[c.service]}
		got, want := spell(t, c.message, key, address, data), spell(t, c.message, keyAlias, addressAlias, make([]byte, 4))
		if c.private {
			r.privateData(request, got)
		} else {
			r.apply(r.upper.messageHead(got, len(got)), got)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("%s:\ngot  %x\nwant %x", c.service, got, want)
		}
	}
}

func spell(t *testing.T, message string, key, address, data []byte) []byte {
	t.Helper()
	little := func(b []byte) string { return hex.EncodeToString([]byte{b[3], b[2], b[1], b[0]}) }
	b, err := hex.DecodeString(strings.NewReplacer(" ", "", "DATA", hex.EncodeToString(data),
		"KEY", hex.EncodeToString(key), "yek", little(key), "ADDRESS", hex.EncodeToString(address), "sserdda", little(address)).Replace(message))
	if err != nil {
		t.Fatal(err)
	}
	return b
}
