package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// pathMTUMismatch holds if the first packet whose size depends on the path MTU is refused, and nothing else explains that.
func pathMTUMismatch(r *refusal) *Finding {
	s := &r.Request
	traits := s.Traits()
	if !s.Seen() || traits.Verb >= track.Read || traits.Ends && s.Payload <= smallestMTU {
		return nil
	}
	theirs := uint32(r.peer().Requests.MTU)
	if h := r.Handshake; theirs == 0 && h != nil && h.Offer.Known {
		theirs = uint32(h.Offer.MTU.Bytes())
	}
	differs := theirs != 0 && (s.Payload > theirs || !traits.Ends && s.Payload != theirs)
	// A WRITE has no receive buffer to overrun, so if small ones work, size is what is left.
	bySize := theirs == 0 && r.verb == track.Write && r.Accepted[track.Write] && s.Size > r.Delivered && traits.Starts
	if !differs && !bySize {
		return nil
	}
	f := r.finding(PathMTUMismatch, wcInvalidRequest, "%v sends packets with %d bytes of payload, and %v is set to another path MTU",
		r.sender(), s.Payload, r.receiver())
	if differs {
		f.note("the other side's path MTU is %d", theirs)
	} else {
		f.cite(r.Key.Last, "accepted: %d bytes of payload", r.Key.Last.Payload)
		f.likely().note("the receiver's own MTU is not on the wire; smaller WRITEs worked, and the first of this size was refused")
	}
	return f.next("give both QPs the same path_mtu: the smaller active_mtu of the two in `ibv_devinfo`")
}
