//go:build !linux || !(amd64 || arm64) || noverbs

package verbs

import (
	"errors"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

var errNotBuilt = errors.New("this build has no sniffer QP, which needs Linux on amd64 or arm64 and no \"noverbs\" tag; " +
	"use such a build, or pipe a capture into \"live -i -\"")

// Open fails in this build.
func Open(Options) (source.Source, error) { return nil, errNotBuilt }

// Devices fails in this build.
func Devices(string) ([]Device, error) { return nil, errNotBuilt }
