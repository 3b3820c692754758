//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheSniffersOwnDropsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d dropCounter
		value := uint64(100)
		d.start(func() (uint64, bool) { return value, true })
		for _, step := range []struct {
			name        string
			wait        time.Duration
			starved     bool
			value, want uint64
		}{
			{"the ring runs empty", time.Second, true, 107, 7},
			{"the kernel's copy catches up", counterAge, false, 109, 2},
			{"another QP has no buffer", time.Second, false, 150, 0},
			{"both have none", time.Second, true, 190, 0},
			{"the copy catches up again", counterAge, false, 190, 0},
			{"all is quiet", time.Second, false, 190, 0},
			{"the ring alone runs empty", time.Second, true, 193, 3},
			{"the counter is reset", time.Second, true, 1, 0},
		} {
			time.Sleep(step.wait)
			if value = step.value; step.starved {
				d.starve()
			}
			if due, got := d.due(), d.take(); !due || got != step.want {
				t.Errorf("%s: due %t, %d drops, want %d", step.name, due, got, step.want)
			}
		}
	})
}
