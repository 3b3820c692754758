package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"

func farStreamSilence(*streamSender, *Finding, track.Event, track.Event) bool { return false }
