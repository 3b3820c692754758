package explain

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

var nakMeanings = map[bth.Syndrome]Meaning{
	bth.NAKSequence: {
		Text:   "A packet arrived ahead of its turn. The NAK carries the PSN expected next, and the sender resends from there. It is fatal only if retries run out.",
		Checks: []string{"packet-loss", "reordering", "mtu-black-hole", "psn-mismatch"},
	},
	bth.NAKInvalidRequest: {
		Text:   "The request broke a limit or a rule of the responder's QP. Both QPs fail, and the requester gets IBV_WC_REM_INV_REQ_ERR (9).",
		Checks: []string{"invalid-request", "path-mtu-mismatch", "read-depth-exceeded"},
	},
	bth.NAKRemoteAccess: {
		Text:   "The responder refused the R_Key, the address range or the kind of access. Both QPs fail, and the requester gets IBV_WC_REM_ACCESS_ERR (10).",
		Checks: []string{"remote-access-error"},
	},
	bth.NAKRemoteOperation: {
		Text:   "The responder could not carry out a valid request. Both QPs fail, and the requester gets IBV_WC_REM_OP_ERR (11).",
		Checks: []string{"remote-operation-error"},
	},
	bth.NAKInvalidRD: {Text: "An error of the reliable datagram transport, which current adapters do not offer."},
}

const rnrText = "The responder had no receive posted. The sender waits%s and tries again, as often as its RNR retry count allows; 7 means for ever."

// naks finds an AETH syndrome, or a NAK's code without the syndrome's top bits.
func naks(text string) []Meaning {
	n, ok := number(text, `(?:\bnac?k|\baeth|^syndrome)(?: syndrome| code)?`+separator)
	isRNR := mentions(text, `^rnr$|\brnr[ _]nac?k`)
	if ok && !isRNR && n >= 0 && n < len(nakMeanings) && mentions(text, `\bnac?k`) {
		n += int(bth.NAKSequence)
	}
	syndrome := bth.Syndrome(n)
	ok = ok && n == int(syndrome)
	m, known := nakMeanings[syndrome]
	switch {
	case ok && syndrome.IsRNR():
		wait := fmt.Sprintf(" %v (timer code %d)", syndrome.RNRTimer().Duration(), syndrome.RNRTimer())
		m = Meaning{Text: fmt.Sprintf(rnrText, wait), Checks: []string{"receiver-not-ready"}}
	case isRNR:
		return []Meaning{{Term: "RNR NAK", Text: fmt.Sprintf(rnrText, ""), Checks: []string{"receiver-not-ready"}}}
	case !ok || !known:
		return nil
	}
	m.Term = fmt.Sprintf("%v (syndrome 0x%02x)", syndrome, n)
	return []Meaning{m}
}
