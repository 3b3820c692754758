package synth

import (
	"net/netip"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const servicePort = 7471

func churn(t *tap) {
	const qpNumbers = 5000
	for n := 1; t.open(); n++ {
		q := newQueuePair(n, 16)
		q.responses, q.requests = ib.QPN(firstClientQP+n%qpNumbers), ib.QPN(firstServerQP+n%qpNumbers)
		q.psn = ib.PSN(0).Add(n * 4099)
		client, server := uint32(n), uint32(n+1<<30)
		connect, disconnect := uint64(n), uint64(n)+1<<40

		t.sendCM(&q.out, connect, connectRequest(&q, n))
		t.sendCM(&q.back, connect, &cm.REP{
			LocalCommID: server, RemoteCommID: client, LocalQPN: q.requests, StartingPSN: q.psn, LocalCAGUID: guid(q.out.dst),
			ResponderResources: 4, InitiatorDepth: 4, FlowControl: true, RNRRetryCount: 7,
		})
		t.sendCM(&q.out, connect, &cm.RTU{LocalCommID: client, RemoteCommID: server})
		q.exchange(t)
		t.sendCM(&q.out, disconnect, &cm.DREQ{LocalCommID: client, RemoteCommID: server, RemoteQPN: q.requests})
		t.sendCM(&q.back, disconnect, &cm.DREP{LocalCommID: server, RemoteCommID: client})
	}
}

func guid(host [4]byte) ib.GUID { return ib.GUID(be.Uint32(host[:])) }

func connectRequest(q *queuePair, n int) *cm.REQ {
	client, server := netip.AddrFrom4(q.out.src), netip.AddrFrom4(q.out.dst)
	return &cm.REQ{
		LocalCommID: uint32(n), ServiceID: cm.NewServiceID(cm.PortSpaceTCP, servicePort), LocalCAGUID: guid(q.out.src),
		LocalQPN: q.responses, StartingPSN: 77, PKey: ib.DefaultPKey, MTU: ib.MTU1024,
		ResponderResources: 4, InitiatorDepth: 4, FlowControl: true,
		RemoteCMTimeout: 20, LocalCMTimeout: 20, RetryCount: 7, RNRRetryCount: 7, MaxCMRetries: 15,
		Primary: cm.Path{
			LocalLID: ib.PermissiveLID, RemoteLID: ib.PermissiveLID, LocalGID: client.As16(), RemoteGID: server.As16(),
			TrafficClass: roceTOS, HopLimit: 64, ACKTimeout: 18,
		},
		PrivateData: cm.IPHeader{SrcPort: uint16(1024 + n%60000), Src: client, Dst: server}.Append(nil),
	}
}

func (t *tap) sendCM(r *route, transaction uint64, m cm.Message) {
	t.sendRoCE(r, &bth.BTH{
		Opcode: bth.NewOpcode(bth.UD, bth.SendOnly), DestQP: ib.QPGeneralServices, PSN: ib.PSN(transaction & 0xFFFFFF),
		DETH: bth.DETH{QKey: mad.QKey, SourceQP: ib.QPGeneralServices},
	}, nil, cm.Header(m, transaction), m)
}
