package words_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func TestShortPath(t *testing.T) {
	for paths, want := range map[string]string{
		"/home/me/a.pcap":                   "a.pcap",
		"/x/a.pcap /x/a.pcap /y/ba.pcap":    "a.pcap a.pcap ba.pcap",
		"/j/1/a.pcap /j/2/a.pcap /j/b.pcap": "1/a.pcap 2/a.pcap b.pcap",
		"/old/n/a /new/n/a n/a":             "old/n/a new/n/a n/a",
		"/a a":                              "/a a",
		"/dev/fd/63 - /dev/shm/a":           "/dev/fd/63 - a",
	} {
		var got []string
		for path := range strings.FieldsSeq(paths) {
			got = append(got, words.ShortPath(path, strings.FieldsSeq(paths)))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", paths, got, want)
		}
	}
}
