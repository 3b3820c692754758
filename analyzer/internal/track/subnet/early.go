package subnet

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	// maxSkew is how long before its request a response may be recorded, where the two
	// directions take different ways to the sniffer. It is less than any requester waits to resend.
	maxSkew = 50 * time.Millisecond
	// maxEarly bounds each of two generations of responses that await their requests.
	maxEarly = 1 << 10
	// inFlight is about how many requests may be open when a capture starts.
	inFlight = 8
)

// response is what a response says of its exchange.
type response struct {
	at        record.Moment
	attribute mad.Attribute
	status    mad.Status
	noRecords bool
	// counted is set if it is among the unmatched, and taken if it has closed an exchange.
	counted, taken bool
}

// earlyResponses holds the latest responses that matched no request, and those to requests that were
// resent, of which a second copy is no surprise.
type earlyResponses struct {
	young, old map[transaction]response
	unmatched  uint64
}

func (e *earlyResponses) find(key transaction) (response, bool) {
	if r, found := e.young[key]; found {
		return r, true
	}
	r, found := e.old[key]
	return r, found
}

func (e *earlyResponses) keep(key transaction, r response) {
	if len(e.young) >= maxEarly {
		e.young, e.old = e.old, e.young
		clear(e.young)
	}
	put(&e.young, key, r)
}

// add takes in a response without a request. underway is set once the capture is past its first moments.
func (e *earlyResponses) add(key transaction, r response, underway bool) {
	if _, repeated := e.find(key); repeated {
		return
	}
	if r.counted = underway; underway {
		e.unmatched++
	}
	e.keep(key, r)
}

// take returns the response to a request, if it came first.
func (e *earlyResponses) take(key transaction, attribute mad.Attribute, at record.Moment) (response, bool) {
	r, found := e.find(key)
	if !found || r.taken || r.attribute != attribute || at.Since(r.at) > maxSkew {
		return r, false
	}
	if r.counted {
		e.unmatched--
	}
	e.keep(key, response{taken: true})
	return r, true
}
