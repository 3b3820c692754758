package packet

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// ParseAddr reads an IP address or a GID, in brackets or not, or a LID: "7", "0x7", "LID 7" or "lid:7".
func ParseAddr(s string) (Addr, error) {
	if ip, err := netip.ParseAddr(strings.Trim(s, "[]")); err == nil {
		return AddrOfIP(ip), nil
	}
	number, base := strings.TrimSpace(strings.ToLower(s)), 10
	if rest, ok := strings.CutPrefix(number, "lid"); ok {
		number = strings.TrimLeft(rest, " :")
	}
	if hex, ok := strings.CutPrefix(number, "0x"); ok {
		number, base = hex, 16
	}
	lid, err := strconv.ParseUint(number, base, 16)
	if err != nil {
		return Addr{}, fmt.Errorf("%q is not an IP address, a GID or a LID", s)
	}
	return AddrOfLID(ib.LID(lid)), nil
}
