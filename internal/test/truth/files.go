package truth

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/gopacket/pcapgo"
)

// clockSkew is added to the second capture of a pair: two hosts' clocks never agree.
const clockSkew = 37250 * time.Millisecond

// Files returns the captures that the analyzer is given for the row.
//
// For the view Both they are copies in the folder scratch, under neutral
// names, in an order that depends on the case, and with one clock set wrong.
// Which was taken where then has to come from the packets.
func (r Row) Files(corpus, scratch string) ([]string, error) {
	tap := func(v View) string { return filepath.Join(corpus, r.Case, string(v)+".pcap") }
	switch r.View {
	case File:
		return []string{filepath.Join(corpus, r.Case)}, nil
	case Client, Server:
		return []string{tap(r.View)}, nil
	}
	first, second := Server, Client
	if crc32.ChecksumIEEE([]byte(r.Case))%2 == 1 {
		first, second = Client, Server
	}
	a, b := filepath.Join(scratch, "a.pcap"), filepath.Join(scratch, "b.pcap")
	if err := errors.Join(copyShifted(a, tap(first), 0), copyShifted(b, tap(second), clockSkew)); err != nil {
		return nil, err
	}
	return []string{a, b}, nil
}

func copyShifted(to, from string, shift time.Duration) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	var out bytes.Buffer
	if err := shiftClock(&out, in, shift); err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return os.WriteFile(to, out.Bytes(), 0o644)
}

func shiftClock(out io.Writer, in io.Reader, shift time.Duration) error {
	reader, err := pcapgo.NewReader(in)
	if err != nil {
		return err
	}
	writer := pcapgo.NewWriterNanos(out)
	if err := writer.WriteFileHeader(reader.Snaplen(), reader.LinkType()); err != nil {
		return err
	}
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		info.Timestamp = info.Timestamp.Add(shift)
		if err := writer.WritePacket(info, data); err != nil {
			return err
		}
	}
}
