// Package grade runs an analyzer on captures with known answers, compares its
// reports with what the programs and kernels said, and tabulates the result
// beside tshark's expert info.
package grade

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
)

// runTimeout is far beyond what a capture of a few hundred packets needs.
const runTimeout = time.Minute

// Case is one row of a folder of captures.
type Case struct {
	Corpus    string
	Row       truth.Row
	Synthetic bool
}

// Result is how one case went.
type Result struct {
	Case
	// Miss says how the report differs from the known answer.
	Miss error
	// Symptom and Counters compare the report with outcome.txt.
	Symptom, Counters Comparison
	// Compared is set if tshark read the capture, and Flagged if its expert info then had a warning or an error.
	Compared, Flagged bool
}

// Grader holds the programs that are run.
type Grader struct {
	analyzer string
	tshark   string // empty if it is not installed
	scratch  string
}

// New returns a Grader that may use the folder scratch.
func New(analyzer, scratch string) (Grader, error) {
	analyzer, err := exec.LookPath(analyzer)
	if err != nil {
		return Grader{}, err
	}
	tshark, _ := exec.LookPath("tshark") // the table says when it is missing
	return Grader{analyzer, tshark, scratch}, nil
}

// Grade runs one case. An analyzer that fails is a miss and not an error.
func (g Grader) Grade(ctx context.Context, c Case) (Result, error) {
	files, err := c.Row.Files(c.Corpus, g.scratch)
	if err != nil {
		return Result{}, err
	}
	result := Result{Case: c, Compared: g.tshark != "" && len(files) == 1}
	if result.Compared {
		if result.Flagged, err = g.expertFlags(ctx, files[0]); err != nil {
			return Result{}, err
		}
	}
	report, err := output(ctx, nil, g.analyzer, append([]string{"report", "--format", "json"}, files...)...)
	if err != nil {
		result.Miss = err
		return result, context.Cause(ctx)
	}
	result.Miss = c.Row.Judge(report)
	if c.Row.View == truth.File {
		return result, nil
	}
	said, err := os.ReadFile(filepath.Join(c.Corpus, c.Row.Case, outcome.FileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Result{}, err
	}
	if err == nil {
		result.Symptom, result.Counters = compare(report, string(said), c.Row.View)
	}
	if c.Row.Skip > 0 {
		result.Counters = Comparison{} // the kernels counted from the start
	}
	return result, nil
}

// expertFlags runs tshark with its default preferences, whatever the user's are.
func (g Grader) expertFlags(ctx context.Context, file string) (bool, error) {
	summary, err := output(ctx, []string{"WIRESHARK_CONFIG_DIR=" + g.scratch}, g.tshark, "-n", "-r", file, "-q", "-z", "expert,warn")
	return len(bytes.TrimSpace(summary)) > 0, err
}

func output(ctx context.Context, environment []string, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stderr = append(os.Environ(), environment...), &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %.200s", filepath.Base(program), errors.Join(err, ctx.Err()), bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, nil
}
