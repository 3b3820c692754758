//go:build !linux

package socket

import (
	"errors"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// Open fails on this system.
func Open(Options) (source.Source, error) {
	return nil, errors.New("packet sockets need Linux; pipe a capture into \"live -i -\"")
}
