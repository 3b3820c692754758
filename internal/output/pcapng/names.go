package pcapng

import (
	"fmt"
	"net/netip"
)

// Host is the machine that captures.
type Host struct {
	Name      string
	Addresses []netip.Addr
	LIDs      []int
}

// host writes a name block. It has no record for a LID, or to say which host captured,
// so those go in the comments that package capture reads.
func (w *Writer) host(h Host) {
	const blockNames, recordIPv4, recordIPv6 = 4, 1, 2
	if h.Name == "" {
		return
	}
	b := w.block.start(blockNames)
	for _, address := range h.Addresses {
		kind, ip := uint16(recordIPv6), address.Unmap()
		if ip.Is4() {
			kind = recordIPv4
		}
		value := append(ip.AsSlice(), h.Name+"\x00"...)
		b.option(kind, len(value))
		b.padded(value)
	}
	b.option(optionEnd, 0)
	b.text(optionComment, "captured on "+h.Name)
	for _, lid := range h.LIDs {
		b.text(optionComment, fmt.Sprint("captured at LID ", lid))
	}
	_ = w.finish() // out keeps the error.
}
