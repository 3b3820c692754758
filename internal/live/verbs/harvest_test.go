//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// scriptedCQ is an extended CQ whose started poll stands on waiting[0].
type scriptedCQ struct {
	cqExHead
	waiting []completion
	// end is what next_poll returns after the last of them.
	end int32
}

func newScriptedCQ(t *testing.T) *scriptedCQ {
	cq := new(scriptedCQ)
	// The upper half of a register that returns 32 bits may hold anything.
	const rubbish = 0xdead << 32
	read := func(field func(completion) uint64) uintptr {
		return purego.NewCallback(func(self *scriptedCQ) uint64 {
			if self != cq || cq.status != statusSuccess {
				t.Errorf("a field of completion %d was read from %p, with status %d", cq.id, self, cq.status)
			}
			return field(cq.waiting[0])
		})
	}
	cq.readByteLen = read(func(c completion) uint64 { return rubbish | uint64(c.length) })
	cq.readWallClock = read(func(c completion) uint64 { return c.stamp })
	cq.nextPoll = purego.NewCallback(func(self *scriptedCQ) uint64 {
		if len(self.waiting) == 1 {
			return rubbish | uint64(uint32(self.end))
		}
		self.standOn(self.waiting[1:])
		return rubbish
	})
	return cq
}

func (cq *scriptedCQ) standOn(waiting []completion) {
	cq.waiting, cq.id, cq.status = waiting, waiting[0].id, waiting[0].status
}

func TestGatherTakesEveryCompletionOnce(t *testing.T) {
	cq := newScriptedCQ(t)
	h := newHarvest(uintptr(unsafe.Pointer(cq)))
	h.readStamp = cq.readWallClock
	for name, gather := range map[string]func() int32{"this processor's": h.gather, "portable": h.gatherInGo} {
		for _, n := range []int{1, 2, pollBatch - 1, pollBatch, pollBatch + 1, 3*pollBatch + 7} {
			for _, end := range []int32{int32(unix.ENOENT), -int32(unix.EIO)} {
				want := completions(n)
				cq.end = end
				cq.standOn(want)
				var got []completion
				var code int32
				for code == 0 {
					code = gather()
					got = append(got, h.taken[:h.count]...)
				}
				if code != end || !slices.Equal(got, want) {
					t.Errorf("%s loop, %d completions, then %d: got %d, then %d\n%v", name, n, end, len(got), code, got)
				}
			}
		}
	}
}

// completions makes some that all differ. Every fifth has failed, and so has no length or stamp.
func completions(n int) []completion {
	list := make([]completion, n)
	for i := range list {
		list[i] = completion{id: 1<<40 + uint64(i), status: statusSuccess + 1}
		if i%5 != 4 {
			list[i].status, list[i].length, list[i].stamp = statusSuccess, uint32(60+i), 1<<60+uint64(i)
		}
	}
	return list
}
