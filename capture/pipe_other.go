//go:build !linux

package capture

import "io"

// widenPipe does nothing: only Linux lets a reader resize its pipe.
func widenPipe(io.Reader) {}
