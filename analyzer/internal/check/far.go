package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

// farSilence explains silence by what a capture near the receiver saw. It runs after the causes that one capture proves.
func farSilence(*silence) *Finding { return nil }

// farRequest does the same for an unanswered REQ.
func farRequest(*handshake, *silence) *Finding { return nil }

// farRecoveries explains episodes that ended, and clears the tallies that it has explained.
func farRecoveries(*requester, *[len(track.Trouble{}.Tallies)]track.Tally) []*Finding { return nil }

// farRewrites notes a traffic class that the path changed.
func farRewrites(*Subject) *Finding { return nil }
