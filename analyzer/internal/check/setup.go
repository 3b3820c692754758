package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// handshake is the case for the explanations of a set-up that did not go smoothly.
type handshake struct {
	View
	*track.Handshake
	job            *Job
	subject        *Subject
	req, rep, rej  record.Copies
	client, server string
}

var setupExplanations = []func(*handshake) *Finding{
	noListener,
	connectRejected,
	acceptDelayed,
	handshakeIncomplete,
	connectUnanswered,
	handshakeRetried,
}

func (job *Job) judgeSetup(s *Subject) *Finding {
	v := s.Setup
	h := v.Handshake
	if h == nil || h.Smooth() && !slowToAccept(h) {
		return nil
	}
	return firstProven(&handshake{
		View: v, Handshake: h, job: job, subject: s,
		req: h.Copies(track.REQ), rep: h.Copies(track.REP), rej: h.Copies(track.REJ),
		client: v.Sides[track.Client].Addr.String(), server: v.Sides[track.Server].Addr.String(),
	}, setupExplanations)
}

func (h *handshake) finding(check Name, severity Severity, format string, args ...any) *Finding {
	f := newFinding(check, severity, format, args...)
	f.scene = h.sceneOf(track.Client)
	return f
}

// service names what the client asked for.
func (h *handshake) service() string {
	id := h.Service
	name := "service " + id.String()
	switch {
	case id == 0:
		return "the service"
	case id.IsRDMACM():
		name = fmt.Sprintf("port %d", id.Port())
	}
	if protocol := h.Connection.Service.String(); protocol != "" {
		name += " (" + protocol + ")"
	}
	return name
}

// request is the name of the client's first message.
func (h *handshake) request() string {
	if h.Datagram {
		return "SIDR_REQ"
	}
	return "REQ"
}

// refusedByServer reports whether the server answered with a REJ.
func (h *handshake) refusedByServer() bool { return h.rej.Count > 0 && h.Rejecter == track.Server }

// gaveUp reports whether the client withdrew its request, having lost patience.
func (h *handshake) gaveUp() bool {
	return h.rej.Count > 0 && h.Rejecter == track.Client && (h.Reason == cm.RejectTimeout || h.rep.Count != 1)
}

// carriedData reports whether the QPs were used.
func (h *handshake) carriedData() bool {
	for _, r := range track.Roles {
		if h.subject.From[r].Sides[r].Requests.Answers > 0 {
			return true
		}
	}
	return false
}

// exhausted reports whether a side has stopped repeating a message: it used up its retries, or has been quiet for two intervals.
func (h *handshake) exhausted(c record.Copies) bool {
	return h.exhaustedByCount(c) || c.Count > 1 && h.quietSince(c.Last) > 2*Interval(c)
}

func (h *handshake) exhaustedByCount(c record.Copies) bool {
	return h.Offer.Known && c.Count > int(h.Offer.CMRetries)
}

// Interval is the mean time between the copies of a repeated message.
func Interval(c record.Copies) time.Duration {
	return c.Last.Since(c.First) / time.Duration(max(1, c.Count-1))
}

// SetupDelay returns the time that resends or a slow server added to a handshake that got its REP. The handshake may be nil.
func SetupDelay(h *track.Handshake) time.Duration {
	if h == nil || !h.Saw(track.REQ) || !h.Saw(track.REP) {
		return 0
	}
	req, rep := h.Copies(track.REQ), h.Copies(track.REP)
	if req.Count == 1 && rep.Count == 1 && !slowToAccept(h) {
		return 0
	}
	return rep.Last.Since(req.First)
}

// attempt identifies tries of one client at one service.
type attempt struct {
	route   record.HostPair
	service cm.ServiceID
}

func attemptOf(c *track.Connection) attempt {
	return attempt{c.Route(track.Client), c.Handshake.Service}
}

// noteAccepted records the accepted handshakes that follow a refusal of the same client.
func (job *Job) noteAccepted(connections []*track.Connection) {
	refused := map[attempt]bool{}
	for _, c := range connections {
		switch h := c.Handshake; {
		case h == nil:
		case h.Saw(track.REJ):
			refused[attemptOf(c)] = true
		case len(refused) > 0 && h.Saw(track.REP) && refused[attemptOf(c)]:
			job.accepted[attemptOf(c)] = c
		}
	}
}

// laterSuccess returns a connection of the same client and service that was accepted after this refusal, or nil.
func (h *handshake) laterSuccess() *track.Connection {
	if c := h.job.accepted[attemptOf(h.Connection)]; c != nil && c.First.Time >= h.rej.First.Time {
		return c
	}
	return nil
}
