package dissect

import (
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// tableLayer lists the entries of a block of size bytes under their indexes.
// entry describes one, with offsets from its own start.
func tableLayer[T any](name string, at, size int, entries []T, entry func(T) Field) Field {
	items := make([]Field, len(entries))
	for i, e := range entries {
		items[i] = entry(e)
		items[i].Name = strconv.Itoa(i)
		shift(items[i:i+1], i*size/len(entries))
	}
	return group(name, at, size, list("Entries", items))
}

func guidInfoLayer(at int, t *mad.GUIDInfo) Field {
	return tableLayer("GUID info", at, 64, t[:], func(guid ib.GUID) Field { return field("", 0, 8, wide(guid)) })
}

func pKeyTableLayer(at int, t *mad.PKeyTable) Field {
	return tableLayer("P_Key table", at, 64, t[:], func(key ib.PKey) Field { return field("", 0, 2, hexa(key)) })
}

func slToVLLayer(at int, t *mad.SLToVLTable) Field {
	return tableLayer("SL to VL table", at, 8, t[:], func(vl uint8) Field { return field("", 0, 1, dec(vl)) })
}

func vlArbitrationLayer(at int, t *mad.VLArbitrationTable) Field {
	return tableLayer("VL arbitration table", at, 64, t[:], func(e mad.VLWeight) Field {
		return group("", 0, 2, field("VL", 0, 1, dec(e.VL)), field("Weight", 1, 1, dec(e.Weight)))
	})
}

func linearForwardingLayer(at int, t *mad.LinearForwardingTable) Field {
	return tableLayer("Linear forwarding table", at, 64, t[:], func(port uint8) Field { return field("", 0, 1, dec(port)) })
}

func randomForwardingLayer(at int, t *mad.RandomForwardingTable) Field {
	return tableLayer("Random forwarding table", at, 64, t[:], func(e mad.ForwardingEntry) Field {
		return group("", 0, 4,
			field("LID", 0, 2, dec(e.LID)),
			field("Valid", 2, 1, flag(e.Valid)),
			field("LMC", 2, 1, dec(e.LMC)),
			field("Port", 3, 1, dec(e.Port)),
		)
	})
}

func multicastForwardingLayer(at int, t *mad.MulticastForwardingTable) Field {
	return tableLayer("Multicast forwarding table", at, 64, t[:], func(ports uint16) Field { return field("", 0, 2, hexa(ports)) })
}
