// Package address reads the address of a host as a user types it.
package address

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Parse reads an IP address or a GID, in brackets or not, or a LID: "7", "0x7", "LID 7" or "lid:7".
func Parse(s string) (packet.Addr, error) {
	if ip, err := netip.ParseAddr(strings.Trim(s, "[]")); err == nil {
		return packet.AddrOfIP(ip), nil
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
		return packet.Addr{}, fmt.Errorf("%q is not an IP address, a GID or a LID", s)
	}
	return packet.AddrOfLID(ib.LID(lid)), nil
}
