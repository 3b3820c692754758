package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// remoteAccessError tells the causes apart by the key's history. The region's real bounds and rights are not on the wire.
func remoteAccessError(r *refusal) *Finding {
	f := r.finding(RemoteAccessError, wcRemoteAccess, "%v denied %s from %v", r.receiver(), r.what(), r.sender())
	asked, key := &r.Start, &r.Key
	regions := fmt.Sprintf("`rdma res show mr` on %v", r.receiver())
	because := func(variant, format string, args ...any) {
		f.variant, f.Headline = variant, f.Headline+": "+fmt.Sprintf(format, args...)
	}
	f.cite(*asked, "%s", r.describe(asked))
	switch end := asked.Address + uint64(asked.Length); {
	case !asked.Seen() || r.verb == track.Send:
		return f.next("compare the request's key, address and length with %s", regions)
	case key.Invalidated.Seen():
		because("invalidated", "R_Key %#x had been invalidated", asked.Key)
		return f.cite(key.Invalidated, "invalidates the key").next("do not use a key after the SEND that invalidates it")
	case key.Uses == 0:
		because("key", "R_Key %#x %s", asked.Key, r.neverWorked())
		if other := &r.OtherKey; other.Uses > 0 {
			f.cite(other.Last, "R_Key %#x worked", other.Key)
		}
		f.suspect("", "the key is wrong: an L_Key, another device's, stale, or in the wrong byte order", "it was never accepted")
		f.suspect("", "the region was registered without "+accessFlag(r.verb), "that would look the same")
		f.suspect("", "the address is outside the region", "so would that")
		return f.next("compare the key and address with %s, and check the flags given to ibv_reg_mr", regions)
	case asked.Address < key.Low || end > key.High:
		because("bounds", "it reaches outside the range in which R_Key %#x has worked", asked.Key)
		f.cite(key.Last, "accepted; the key worked %s, from %#x to %#x", times(key.Uses), key.Low, key.High)
		f.likely().note("the refused range ends at %#x; a region that was deregistered just then would look the same", end)
		return f.next("check the offset and length against the region: %s", regions)
	case !key.Verbs[r.verb]:
		because("rights", "R_Key %#x works there for other operations", asked.Key)
		return f.cite(key.Last, "accepted").next("register the region with %s", accessFlag(r.verb))
	}
	because("lost", "R_Key %#x worked for this range before, and is no longer valid", asked.Key)
	f.cite(key.Last, "the last of %s that it allowed", words.Count(key.Uses, "request"))
	return f.next("on %v, find what deregistered or invalidated the region while the peer still used it", r.receiver())
}

func (r *refusal) neverWorked() string {
	if r.KeysForgotten || r.Handshake == nil && r.Worked() {
		return "was not seen to work before"
	}
	return "never worked"
}

func accessFlag(v track.Verb) string { return "IBV_ACCESS_REMOTE_" + v.String() }
