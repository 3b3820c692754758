package alias

import (
	"bytes"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func TestPrefixesStayRelated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 2000 {
		m := newMap(secret{byte(i), byte(i >> 8)})
		a := random.Uint64()
		b := a ^ random.Uint64()>>random.IntN(64)
		if x, y := m.prefixAlias(a), m.prefixAlias(b); a>>56 != 0xff && bits.LeadingZeros64(x^y) != bits.LeadingZeros64(a^b) {
			t.Fatalf("%x and %x became %x and %x", a, b, x, y)
		}
		a, b = a>>32, b>>32
		x, y := m.ipv4Alias(a), m.ipv4Alias(b)
		if bits.LeadingZeros64(x^y) != bits.LeadingZeros64(a^b) || isUnicast(a) != isUnicast(x) {
			t.Fatalf("%x and %x became %x and %x", a, b, x, y)
		}
	}
}

func isUnicast(v uint64) bool {
	return v>>24 != 0 && v>>28 != 15 && netip.AddrFrom4([4]byte(be.AppendUint32(nil, uint32(v)))).IsGlobalUnicast()
}

func TestWhatNamesNobodyStays(t *testing.T) {
	m := newMap(secret{1})
	for _, address := range []string{"0.0.0.0", "127.0.0.1", "224.0.0.251", "255.255.255.255", "::", "::1", "ff02::1", "ff12:401b:ffff::ffff:ffff", "LID 7"} {
		if got := m.Address(address); got != address {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func TestAddressesMadeFromAMACFollowIt(t *testing.T) {
	m := newMap(secret{1})
	mac, group := []byte{0xb8, 0x59, 0x9f, 0xd4, 0x1c, 0x2e}, []byte{0x33, 0x33, 0xff, 0xd4, 0x1c, 0x2e}
	m.MAC(mac)
	m.MAC(group)
	local, solicited := netip.MustParseAddr(m.Address("fe80::ba59:9fff:fed4:1c2e")).As16(), netip.MustParseAddr(m.Address("ff02::1:ffd4:1c2e")).As16()
	want := [16]byte{0: 0xfe, 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	if mac[3] == 0xd4 || local != want || !bytes.Equal(group[3:], mac[3:]) || !bytes.Equal(solicited[13:], mac[3:]) {
		t.Errorf("MAC %x, link-local %x, group %x, solicited %x", mac, local, group, solicited)
	}
}

func TestAnAnswerIsTranslatedInALaterRun(t *testing.T) {
	name := filepath.Join(t.TempDir(), "mapping.txt")
	m, err := Open(name)
	if err != nil {
		t.Fatal(err)
	}
	mac, guid, key := []byte{0xb8, 0x59, 0x9f, 0xd4, 0x1c, 0x2e}, []byte{0, 2, 0xc9, 3, 0, 0xa1, 0xb2, 0xc3}, []byte{0, 0x18, 0x2f, 0x01}
	m.MAC(mac)
	m.GUID(guid)
	m.MemoryKey(key)
	ip, gid, node := m.Address("192.0.2.1"), m.Address("2001:db8::7"), m.Name("node", "leaf 3\t\"a\"")
	if err := m.Save(); err != nil {
		t.Fatal(err)
	}
	// As an editor on Windows would save it.
	content, _ := os.ReadFile(name)
	if err := os.WriteFile(name, append([]byte("\uFEFF"), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...), 0o600); err != nil {
		t.Fatal(err)
	}
	later, err := Open(name)
	if err != nil || later.Address("192.0.2.1") != ip {
		t.Fatal("a later run gives another alias, or", err)
	}
	for text, want := range map[string]string{
		"Check " + ip + ":4791, then " + ip + ".":                                           "Check 192.0.2.1:4791, then 192.0.2.1.",
		"[" + gid + "]:18515 " + strings.ToUpper(netip.MustParseAddr(gid).StringExpanded()): "[2001:db8::7]:18515 2001:db8::7",
		"mac:" + net.HardwareAddr(mac).String():                                             "mac:b8:59:9f:d4:1c:2e",
		fmt.Sprintf("%X.%X.%X", mac[:2], mac[2:4], mac[4:]):                                 "b8:59:9f:d4:1c:2e",
		fmt.Sprintf("%#x S-%x", be.Uint64(guid), guid):                                      "0x0002c90300a1b2c3 S-0x0002c90300a1b2c3",
		net.HardwareAddr(guid).String():                                                     "0x0002c90300a1b2c3",
		fmt.Sprintf("rkey=%#x", be.Uint32(key)):                                             "rkey=0x00182f01",
		"on " + strings.ToUpper(node) + ".":                                                 "on " + words.Safe("leaf 3\t\"a\"") + ".",
		"QP 0x11 at 14:03:22 on 1" + ip + "00, version 1.2.3 - fine":                        "QP 0x11 at 14:03:22 on 1" + ip + "00, version 1.2.3 - fine",
	} {
		if got, _ := later.Restore(text); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestAnotherFileIsNoMapping(t *testing.T) {
	name := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(name, []byte("secret plans\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(name); err == nil || !strings.Contains(err.Error(), "no mapping file") {
		t.Error(err)
	}
}
