package capture

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
)

// input counts the source's bytes, and keeps its failure apart from those of a
// decompressor, which are only damage.
type input struct {
	src     io.Reader
	count   atomic.Int64
	failure error
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.src.Read(p)
	in.count.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		in.failure = err
	}
	return n, err
}

// compressedBuffer is how much compressed input is read at a time.
const compressedBuffer = 64 << 10

type codec struct {
	name   string
	magics []string
	open   func(*bufio.Reader) (io.Reader, error)
}

const longestMagic = 6

var codecs = []codec{
	{"gzip", []string{"\x1f\x8b\x08"}, func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	// pzstd starts with a skippable frame.
	{"zstd", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, func(r *bufio.Reader) (io.Reader, error) {
		// Without concurrency the decoder has no goroutines, and needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow))
	}},
	// This xz package bounds the dictionary, and yields all it has of a cut stream.
	{"xz", []string{"\xfd7zXZ\x00"}, func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r, maxWindow) }},
	{"lz4", []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}, func(r *bufio.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
	{"bzip2", []string{"BZh"}, func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
}

// decompress returns the plain bytes of src, and how they were compressed.
func decompress(src io.Reader) (io.Reader, string, error) {
	sniffer := window{src: src, buf: make([]byte, 2*longestMagic)}
	head := sniffer.peek(longestMagic)
	all := io.MultiReader(bytes.NewReader(head), src)
	if sniffer.err != nil {
		all = io.MultiReader(bytes.NewReader(head), ended{sniffer.err})
	}
	for _, c := range codecs {
		for _, magic := range c.magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				plain, err := c.open(bufio.NewReaderSize(all, compressedBuffer))
				return plain, c.name, err
			}
		}
	}
	return all, "", nil
}

// ended stands for a source that must not be read again, such as a terminal.
type ended struct{ err error }

func (e ended) Read([]byte) (int, error) { return 0, e.err }

// describeFault words a decompressor's error.
func describeFault(compression string, err error) string {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, xz.ErrBuf):
		return fmt.Sprintf("the %s stream is cut short", compression)
	case errors.Is(err, xz.ErrMemlimit), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Sprintf("the %s stream needs a window above the limit of %d MiB (decompress it first)", compression, maxWindow>>20)
	}
	return fmt.Sprintf("the %s stream is corrupt (%v)", compression, err)
}
