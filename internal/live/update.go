package live

import (
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Kind says what an update is about.
type Kind string

// The kinds of update.
const (
	KindFinding  Kind = "finding"  // a new finding
	KindChanged  Kind = "changed"  // its severity or confidence changed, it spread, or its connection failed
	KindReplaced Kind = "replaced" // another check now explains its connection
	KindCleared  Kind = "cleared"  // later packets showed that it no longer holds
	KindWarning  Kind = "warning"  // about the capture itself
)

// Update is news from a running capture.
type Update struct {
	Kind Kind `json:"event"`
	// Time is when it was noticed, on the system clock.
	Time time.Time `json:"time"`
	// ID is the same in all updates about one finding, and about what replaces it.
	ID int `json:"id,omitempty"`
	// Message is the warning, or what became of the finding.
	Message string `json:"message,omitempty"`
	// Finding is its latest state.
	Finding *analyzer.Finding `json:"finding,omitempty"`
	// Connection is the finding's first, if it has any.
	Connection *analyzer.Connection `json:"connection,omitempty"`
}

// maxUpdates is how many updates wait for a slow reader. Later ones are skipped.
const maxUpdates = 1024

// outbox passes updates on without ever waiting for their reader.
type outbox struct {
	updates chan Update
	mu      sync.Mutex
	skipped int
}

func (o *outbox) warn(message string) { o.send(Update{Kind: KindWarning, Message: message}) }

func (o *outbox) send(u Update) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// The last place is kept for saying that updates were skipped.
	if o.skipped == 0 && len(o.updates) < maxUpdates-1 {
		u.Time = time.Now().UTC()
		o.updates <- u
	} else {
		o.skipped++
	}
}

// admitSkips tells the reader what it missed, once it has caught up or at the end.
func (o *outbox) admitSkips(final bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.skipped > 0 && (final || len(o.updates) == 0) {
		o.updates <- Update{Kind: KindWarning, Time: time.Now().UTC(), Message: "the output was too slow and missed " +
			words.Count(o.skipped, "update") + "; the capture and the final report are not affected"}
		o.skipped = 0
	}
}
