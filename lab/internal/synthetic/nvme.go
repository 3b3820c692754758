package synthetic

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// nvmeRefusal turns "no listener" into the target's own refusal: status 5, invalid host receive queue size.
func nvmeRefusal(wrongPort []packet) []frame {
	return overRoCEv2(edit(wrongPort, func(p *packet) {
		if rej, ok := p.message.(*cm.REJ); ok {
			rej.Reason, rej.PrivateData = cm.RejectConsumer, []byte{0, 0, 5, 0}
		}
	}))
}

// nvmeHang has the target acknowledge the first Read command and never complete it.
// The host disconnects when its I/O timeout has passed.
func nvmeHang(session []packet) []frame {
	const opcodeRead, ioTimeout = 0x02, 30 * time.Second
	adminQueue := only(session, bth.SendOnly)[0].bth.DestQP
	at := slices.IndexFunc(session, func(p packet) bool {
		return p.fromClient() && p.is(bth.SendOnly) && p.bth.DestQP != adminQueue && p.bth.Payload[0] == opcodeRead
	})
	out := slices.Clone(session[:at+1])
	for _, p := range session[at:] {
		switch p.message.(type) {
		case *cm.DREQ, *cm.DREP:
			out = append(out, p.later(ioTimeout))
		case nil:
			if p.is(bth.Acknowledge) && !p.fromClient() && p.bth.PSN == session[at].bth.PSN {
				out = append(out, p)
			}
		}
	}
	return overRoCEv2(out)
}
