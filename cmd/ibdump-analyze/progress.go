package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// progressInterval is also how long a run must take to show any progress.
const progressInterval = 500 * time.Millisecond

// await returns when the files are read. Meanwhile it keeps a line of progress
// on standard error, if that is a terminal.
func (e *env) await(files *analyzer.Files) {
	if !isTerminal(e.stderr) {
		<-files.Done()
		return
	}
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	start, shown := time.Now(), 0
	for {
		select {
		case <-ticker.C:
			line := words.Clip(progressLine(files.Progress(), time.Since(start)), widthOf(e.stderr)-1)
			fmt.Fprint(e.stderr, "\r", words.Pad(line, shown))
			shown = words.Width(line)
		case <-files.Done():
			if shown > 0 {
				// The terminal's own "^C" may follow the line.
				fmt.Fprint(e.stderr, "\r", strings.Repeat(" ", min(shown+len("^C"), widthOf(e.stderr)-1)), "\r")
			}
			return
		}
	}
}

func progressLine(p analyzer.Progress, elapsed time.Duration) string {
	rate := float64(p.Bytes) / elapsed.Seconds()
	tally := fmt.Sprintf("%s, %s/s", words.Count(p.Packets, "packet"), words.Bytes(uint64(rate)))
	if p.Bytes == 0 || p.Bytes > p.Total {
		return fmt.Sprintf("read %s, %s; Ctrl-C reports so far", words.Bytes(uint64(p.Bytes)), tally)
	}
	left := time.Duration(math.Ceil(float64(p.Total-p.Bytes)/rate)) * time.Second
	return fmt.Sprintf("read %d%% of %s, %s, %s left", p.Bytes*100/p.Total, words.Bytes(uint64(p.Total)), tally, words.Duration(left))
}
