package redact

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// The CM's messages.
const (
	attrREQ mad.Attribute = 0x10 + iota
	attrMRA
	attrREJ
	attrREP
	attrRTU
	attrDREQ
	attrDREP
	attrSIDRREQ
	attrSIDRREP
	attrLAP
	attrAPR
)

// cmMessages holds each message up to its private data.
var cmMessages = map[mad.Attribute]layout{
	attrREQ:     keep(140, append(each(gid, 56, 72, 100, 116), field{8, serviceID}, field{16, guid})...),
	attrMRA:     keep(10),
	attrREJ:     keep(84),
	attrREP:     keep(36, field{28, guid}),
	attrRTU:     keep(8),
	attrDREQ:    keep(12),
	attrDREP:    keep(8),
	attrSIDRREQ: keep(16, field{8, serviceID}),
	attrSIDRREP: keep(24, field{12, serviceID}),
	attrLAP:     keep(64, each(gid, 24, 40)...),
	attrAPR:     keep(12),
}

func (r *redactor) cm(attribute mad.Attribute, b []byte) {
	const serviceAt, reasonAt, additionalAt = 8, 10, 12
	l := cmMessages[attribute]
	fixed, private := upTo(b, l.size), from(b, l.size)
	r.apply(l, fixed)
	switch attribute {
	case attrREQ, attrSIDRREQ:
		if len(private) > 0 && cm.ServiceID(be.Uint64(b[serviceAt:])).IsRDMACM() {
			private = r.ipHeader(private)
		}
		r.privateData(request, private)
	case attrREP:
		r.privateData(reply, private)
	case attrREJ:
		r.apply(rejectInformation(u16(b, reasonAt)), from(fixed, additionalAt))
		r.privateData(reject, private)
	default:
		clear(private)
	}
}

// ipHeader redacts the RDMA-CM's header, and returns what follows it.
func (r *redactor) ipHeader(b []byte) []byte {
	switch version := u16(b, 0) >> 4; version {
	case 4:
		r.apply(keep(cm.IPHeaderLen, field{4, unused}, field{8, unused}, field{16, ipv4}, field{20, unused}, field{24, unused}, field{32, ipv4}), upTo(b, cm.IPHeaderLen))
	case 6:
		r.apply(keep(cm.IPHeaderLen, each(gid, 4, 20)...), upTo(b, cm.IPHeaderLen))
	default:
		return b
	}
	return from(b, cm.IPHeaderLen)
}

// rejectInformation is what a REJ adds to its reason.
func rejectInformation(reason int) layout {
	const timeout, badGID, badAlternateGID, redirectCM, redirectPort, consumer = 4, 12, 18, 24, 25, 28
	switch reason {
	case timeout:
		return keep(8, field{0, guid})
	case badGID, badAlternateGID, redirectPort:
		return keep(16, field{0, gid})
	case redirectCM:
		return classPortInfo
	case consumer:
		return keep(0)
	}
	return keep(4) // the value that would have been accepted
}
