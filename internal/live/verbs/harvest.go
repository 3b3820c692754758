//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import "github.com/ebitengine/purego"

// harvest takes completions from an extended CQ, which gives them a field at a time.
type harvest struct {
	cq        *cqExHead
	readStamp uintptr
	count     int
	taken     [pollBatch]completion
	// self is the argument list of the CQ's functions, kept to spare an allocation.
	self []uintptr
}

func newHarvest(cq uintptr) *harvest { return &harvest{cq: at[cqExHead](cq), self: []uintptr{cq}} }

// gatherInGo fills taken, from the completion that a started poll stands on. It
// returns what next_poll last did, which is 0 if the poll stands on a further one.
func (h *harvest) gatherInGo() (code int32) {
	for h.count = 0; h.count < len(h.taken) && code == 0; h.count++ {
		c := completion{id: h.cq.id, status: h.cq.status}
		if c.status == statusSuccess {
			c.length, c.stamp = uint32(h.ask(h.cq.readByteLen)), uint64(h.ask(h.readStamp))
		}
		h.taken[h.count] = c
		code = int32(h.ask(h.cq.nextPoll))
	}
	return code
}

func (h *harvest) ask(function uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, h.self...)
	return result
}
