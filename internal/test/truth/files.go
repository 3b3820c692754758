package truth

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"time"
)

// clockSkew is added to each capture after the first, once more each time: two hosts' clocks never agree.
const clockSkew = 37250 * time.Millisecond

// Files returns the captures that the analyzer is given for the row.
//
// For the views Both and Hosts they are copies in the folder scratch, under
// neutral names, and with clocks that disagree. A pair comes in an order that
// depends on the case. Which was taken where then has to come from the packets.
// A capture whose start is cut off is a copy too.
func (r Row) Files(corpus, scratch string) ([]string, error) {
	paths := r.sources(corpus, r.View)
	if len(paths) == 1 && r.View != Hosts && r.Skip == 0 {
		return paths, nil
	}
	start, err := r.start(corpus)
	if err != nil {
		return nil, err
	}
	taps := make([]tap, len(paths))
	for i, path := range paths {
		if taps[i], err = readTap(path); err != nil {
			return nil, err
		}
		taps[i].frames = slices.DeleteFunc(taps[i].frames, func(f frame) bool { return f.Timestamp.Before(start) })
	}
	if r.View == Hosts {
		taps = taps[0].byHost()
	}
	copies := make([]string, len(taps))
	for i, t := range taps {
		copies[i] = filepath.Join(scratch, fmt.Sprintf("%c.pcap", 'a'+i))
		if err := t.save(copies[i], time.Duration(i)*clockSkew); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// sources returns the files of the case from which a view is made.
func (r Row) sources(corpus string, view View) []string {
	switch view {
	case File:
		return []string{filepath.Join(corpus, r.Case)}
	case Hosts:
		return r.sources(corpus, Mirror)
	case Both:
		pair := slices.Concat(r.sources(corpus, Server), r.sources(corpus, Client))
		if crc32.ChecksumIEEE([]byte(r.Case))%2 == 1 {
			slices.Reverse(pair)
		}
		return pair
	}
	return []string{filepath.Join(corpus, r.Case, string(view)+".pcap")}
}

// start returns the time of the first frame that the row does not skip.
func (r Row) start(corpus string) (time.Time, error) {
	if r.Skip == 0 {
		return time.Time{}, nil
	}
	counted := r.View
	if counted == Server || counted == Both {
		counted = Client
	}
	path := r.sources(corpus, counted)[0]
	t, err := readTap(path)
	if err != nil {
		return time.Time{}, err
	}
	if r.Skip >= len(t.frames) {
		return time.Time{}, fmt.Errorf("%s: cannot skip %d of its %d frames", path, r.Skip, len(t.frames))
	}
	return t.frames[r.Skip].Timestamp, nil
}
