// Package extcap answers the questions that Wireshark asks of an external capture program.
package extcap

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Prefix keeps the names apart from libpcap's, which may list the same devices.
const Prefix = "rdma-"

// FilterRefusal is the answer to any capture filter.
const FilterRefusal = "RDMA interfaces take no capture filter; use a display filter"

// field keeps text from ending the braces that it stands in.
func field(text string) string {
	return strings.NewReplacer("{", "(", "}", ")").Replace(words.Safe(text))
}

// Interfaces lists the ports that this program can capture by itself.
func Interfaces(version string, ports []device.Port) string {
	var out strings.Builder
	fmt.Fprintf(&out, "extcap {version=%s}{display=ibdump-analyze}\n", field(version))
	for _, p := range ports {
		if p.Method == device.Verbs || p.Method == device.Socket {
			fmt.Fprintf(&out, "interface {value=%s%[2]s}{display=RDMA device %[2]s, %s}\n", Prefix, field(p.Name()), field(p.Link))
		}
	}
	return out.String()
}

// LinkTypes says what the port's frames look like.
func LinkTypes(p device.Port) string {
	if p.Link == device.InfiniBand {
		return fmt.Sprintf("dlt {number=%d}{name=ERF}{display=InfiniBand in ERF}\n", capture.LinkERF)
	}
	return fmt.Sprintf("dlt {number=%d}{name=EN10MB}{display=Ethernet}\n", capture.LinkEthernet)
}

// Config describes the options that Wireshark is to offer.
func Config() string {
	return fmt.Sprintf(`arg {number=0}{call=--snapshot-length}{display=Snap length}{type=unsigned}{default=0}{tooltip=Bytes to keep of each packet; 0 keeps all}
arg {number=1}{call=--buffer}{display=Ring size}{type=string}{default=%dM}{tooltip=Memory for arriving packets; a sniffer QP locks it}
`, device.DefaultRingBytes>>20)
}
