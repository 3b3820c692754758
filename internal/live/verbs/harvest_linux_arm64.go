//go:build !noverbs

package verbs

func (h *harvest) gather() int32 { return h.gatherInGo() }
