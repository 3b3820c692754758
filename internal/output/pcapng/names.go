package pcapng

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// namesPerBlock keeps a name block well below the size that readers accept.
const namesPerBlock = 256

// Host is the machine that captures.
type Host struct {
	Name      string
	Addresses []netip.Addr
	LIDs      []int
}

func (h Host) names() (names []capture.Name) {
	for _, address := range h.Addresses {
		names = append(names, capture.Name{Address: address.String(), Name: h.Name})
	}
	for _, lid := range h.LIDs {
		names = append(names, capture.Name{Address: fmt.Sprint("LID ", lid), Name: h.Name})
	}
	return names
}

// WriteNames writes name blocks, from which package capture reads the same Host and Names.
func (w *Writer) WriteNames(host string, names []capture.Name) error {
	if host != "" && len(names) == 0 {
		return w.nameBlock(host, nil)
	}
	for part := range slices.Chunk(names, namesPerBlock) {
		if err := w.nameBlock(host, part); err != nil {
			return err
		}
	}
	return nil
}

// nameBlock has no record for a LID, or to say which host captured, so those go in comments.
func (w *Writer) nameBlock(host string, names []capture.Name) error {
	const blockNames, recordIPv4, recordIPv6 = 4, 1, 2
	b := w.block.start(blockNames)
	var lids []capture.Name
	for _, n := range names {
		ip, err := netip.ParseAddr(n.Address)
		if err != nil {
			lids = append(lids, n)
			continue
		}
		kind := uint16(recordIPv6)
		if ip = ip.Unmap(); ip.Is4() {
			kind = recordIPv4
		}
		value := append(ip.AsSlice(), n.Name+"\x00"...)
		b.option(kind, len(value))
		b.padded(value)
	}
	b.option(optionEnd, 0)
	// A LID is that of the last host named. Naming two, even if one is "", says that no one host captured.
	if host != "" || len(lids) > 0 {
		b.text(optionComment, "captured on "+host)
	}
	for _, lid := range lids {
		if lid.Name != host {
			host = lid.Name
			b.text(optionComment, "captured on "+host)
		}
		b.text(optionComment, "captured at "+lid.Address)
	}
	return w.finish()
}
