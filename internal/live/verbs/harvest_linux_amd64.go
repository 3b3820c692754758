//go:build !noverbs

package verbs

import "unsafe"

// gatherEntry is the address of gather in the assembly file.
var gatherEntry uintptr

// gather is [harvest.gatherInGo] in one call into C, instead of three for each frame,
// which together cost more than the frame's analysis.
func (h *harvest) gather() int32 { return int32(call(gatherEntry, uintptr(unsafe.Pointer(h)))) }
