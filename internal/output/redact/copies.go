package redact

import (
	"cmp"
	"fmt"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
)

// copies writes the temporary files, one at a time. Being mostly zeros, they are compressed.
type copies struct {
	report *analyzer.Report
	files  []string
	done   []bool

	index  int
	file   *os.File
	packer *zstd.Encoder
	writer *pcapng.Writer
}

func (c *copies) add(index int, f capture.Frame) error {
	if c.file == nil || index != c.index {
		if err := c.start(index); err != nil {
			return err
		}
	}
	return described(c.writer.WriteFrame(f))
}

func (c *copies) start(index int) (err error) {
	if err := c.end(); err != nil {
		return err
	}
	if c.file, err = os.Create(c.files[index]); err != nil {
		return described(err)
	}
	c.packer, _ = zstd.NewWriter(c.file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // The options are valid.
	c.writer = pcapng.NewWriter(c.packer, pcapng.Options{KeepNumbers: true})
	c.index, c.done[index] = index, true
	return nil
}

func (c *copies) end() error {
	if c.file == nil {
		return nil
	}
	original := &c.report.Captures[c.index]
	err := cmp.Or(c.writer.WriteDrops(original.Packets, original.Dropped), c.writer.Flush(), c.packer.Close(), c.file.Close())
	c.file = nil
	return described(err)
}

// close also writes the copies of captures that had no frames.
func (c *copies) close() error {
	for i := range c.files {
		if !c.done[i] {
			if err := c.start(i); err != nil {
				return err
			}
		}
	}
	return c.end()
}

func described(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keeping a redacted copy in a temporary file (TMPDIR chooses its folder): %w", err)
}
