package rig

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Prepare builds the guests in folder from the sources in lab/guest, unless they are up to date.
func Prepare(ctx context.Context, sources, folder string, log io.Writer) error {
	digest := sha256.New()
	entries, err := os.ReadDir(sources)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source, err := os.ReadFile(filepath.Join(sources, entry.Name()))
		if err != nil {
			return err
		}
		digest.Write(source)
	}
	stampFile, stamp := filepath.Join(folder, "prepared"), fmt.Sprintf("%x\n", digest.Sum(nil))
	if found, err := os.ReadFile(stampFile); err == nil && string(found) == stamp {
		return nil
	}
	script := filepath.Join(sources, "prepare")
	if os.Geteuid() != 0 {
		return fmt.Errorf("the guests are not prepared in %s; that installs Debian packages, so run the lab as root once", folder)
	}
	fmt.Fprintf(log, "preparing the guests in %s\n", folder)
	command := exec.CommandContext(ctx, script, folder)
	command.Stdout, command.Stderr = log, log
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", script, err)
	}
	return os.WriteFile(stampFile, []byte(stamp), 0o644)
}
