package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// refusal is the case for the explanations of a fatal NAK.
type refusal struct {
	*requester
	*track.Refusal
	verb track.Verb
}

var refusalExplanations = map[bth.Syndrome][]func(*refusal) *Finding{
	bth.NAKInvalidRequest:  {readDepthExceeded, pathMTUMismatch, invalidRequest},
	bth.NAKRemoteAccess:    {remoteAccessError},
	bth.NAKRemoteOperation: {remoteOperationError},
	bth.NAKInvalidRD:       {invalidRequest},
}

func judgeRefusal(q *requester) *Finding {
	r := q.Trouble.Refusal
	if r == nil {
		return nil
	}
	return firstProven(&refusal{q, r, r.Request.Traits().Verb}, refusalExplanations[r.NAK.Syndrome])
}

// finding begins a finding with the refused request and the NAK.
func (r *refusal) finding(check Name, status, format string, args ...any) *Finding {
	f := r.requester.finding(check, Error, format, args...)
	f.Symptom = symptom("sender", status, true)
	f.cite(r.Request, "%s", r.describe(&r.Request))
	f.cite(r.NAK, "syndrome %#x; both QPs go to the error state", uint8(r.NAK.Syndrome))
	switch {
	case !r.Request.Seen():
		f.note("the refused request is not in the capture")
	case r.Pairing == track.Guessed:
		f.likely().note("several QPs were at this PSN, so the request shown may be that of another")
	}
	return f
}

func (r *refusal) describe(s *track.Sample) string {
	if traits := s.Traits(); traits.Verb != track.Send && traits.Starts {
		return fmt.Sprintf("%s at %#x, R_Key %#x", words.Count(s.Length, "byte"), s.Address, s.Key)
	}
	return words.Count(s.Payload, "byte") + " of payload"
}

// what names the refused request.
func (r *refusal) what() string {
	switch {
	case !r.Request.Seen():
		return "a request"
	case r.verb == track.Atomic:
		return "an atomic"
	}
	return "a " + r.verb.String()
}
