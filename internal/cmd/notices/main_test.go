package main

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// TestEveryDependencyHasALicense fails when a dependency is added, and not later, at a release.
func TestEveryDependencyHasALicense(t *testing.T) {
	t.Chdir(testenv.Path())
	text, err := notices(runtime.GOOS)
	if err != nil || !bytes.Contains(text, []byte("==== github.com/spf13/cobra\n")) {
		t.Errorf("got %d bytes: %v", len(text), err)
	}
}
