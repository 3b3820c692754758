package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// decoding is one run of the command. It lists a file at a time.
type decoding struct {
	*env
	flags *decodeFlags
	names []string
	out   io.Writer

	listing       *dissect.Listing
	text          []byte // not yet written
	read, written uint64 // frames of the files that have ended
}

func (d *decoding) startFile(index int) {
	if d.endFile(); len(d.names) > 1 {
		d.listing.File = d.names[index]
	}
}

func (d *decoding) endFile() {
	d.read, d.written = d.read+d.listing.Read, d.written+d.listing.Written
	d.listing = d.flags.listing()
}

func (d *decoding) warn(index int, warning string) {
	if len(d.names) > 1 {
		warning = words.Safe(d.names[index]) + ": " + warning
	}
	d.warnf("%s", warning)
}

func (d *decoding) flush() error {
	text := d.text
	if d.text = text[:0]; d.ascii && d.listing.Style != dissect.JSON {
		text = []byte(words.ASCII(string(text)))
	}
	_, err := d.out.Write(text)
	return err
}

// files lists every file that opens, and then fails if one did not.
func (d *decoding) files(ctx context.Context) error {
	var unopened []error
	for i, name := range d.names {
		reader, err := d.open(ctx, name)
		if err == nil {
			err = d.list(ctx, i, reader)
		} else if ctx.Err() == nil {
			unopened = append(unopened, err)
			continue
		}
		if err != nil {
			return err
		}
	}
	if len(unopened) == 0 {
		return nil
	}
	last := len(unopened) - 1
	for _, err := range unopened[:last] {
		d.warnf("%v", err)
	}
	return unopened[last]
}

func (d *decoding) open(ctx context.Context, name string) (*capture.Reader, error) {
	var reader *capture.Reader
	err := unlessInterrupted(ctx, func() (err error) {
		if name != outfile.Standard {
			reader, err = capture.Open(name)
		} else if reader, err = capture.NewReader(d.stdin); err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// list writes after each batch, so that packets from a live pipe show at once.
func (d *decoding) list(ctx context.Context, index int, reader *capture.Reader) (err error) {
	defer reader.Close()
	d.startFile(index)
	var batch capture.Batch
	for err == nil {
		if err = unlessInterrupted(ctx, func() error { return reader.ReadBatch(&batch) }); err == nil {
			for i := range batch.Frames {
				d.text = d.listing.Append(d.text, &batch.Frames[i])
			}
			err = d.flush()
		}
	}
	info := reader.Info()
	for _, damage := range info.Damage {
		d.warn(index, damage.String())
	}
	if info.MoreDamage > 0 {
		d.warn(index, "and "+words.Count(info.MoreDamage, "more damaged place"))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// connections analyses the files, to learn which frames are whose, and then reads them again.
func (d *decoding) connections(ctx context.Context) error {
	files, remove, err := annotate.Spool(ctx, d.names, d.stdin)
	if err != nil {
		return err
	}
	defer remove()
	if ctx.Err() != nil { // Ctrl-C has ended a pipe; what came through is still to be listed
		var stop context.CancelFunc
		ctx, stop = interruptible(context.WithoutCancel(ctx))
		defer stop()
	}
	return withOwnNames(d.analyze(ctx, files, d.flags.analysis.options(), d.replay), files, d.names)
}

// replay visits the other frames too, since times count from a file's first, and an iWARP stream is followed only without a gap.
func (d *decoding) replay(ctx context.Context, r *analyzer.Report) (err error) {
	const enoughToWrite = 64 << 10
	for _, id := range d.flags.connections {
		if r.Connection(id) == nil {
			return fmt.Errorf(`there is no connection %d among %s; "%s connections" lists them`, id, words.Count(len(r.Connections), "connection"), program)
		}
	}
	current := -1
	readErr := r.Replay(ctx, nil, func(e *analyzer.Event, f *capture.Frame) bool {
		if e.Capture != current {
			current = e.Capture
			d.startFile(current)
		}
		if !slices.Contains(d.flags.connections, e.Connection) {
			d.listing.Skip(f)
		} else if d.text = d.listing.Append(d.text, f); len(d.text) >= enoughToWrite {
			err = d.flush()
		}
		return err == nil
	})
	err = cmp.Or(err, d.flush(), readErr, ctx.Err())
	for i := range r.Captures {
		for _, warning := range r.Captures[i].Warnings {
			d.warn(i, warning)
		}
	}
	return err
}

// unlessInterrupted abandons a read that blocks on a silent pipe.
func unlessInterrupted(ctx context.Context, read func() error) error {
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
