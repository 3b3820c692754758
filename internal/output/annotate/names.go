package annotate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

const extension = ".pcapng"

// unnamed labels captures by letter. A host's name can come from a packet, so it names no file.
var unnamed analyzer.Report

// Names returns the name of each input's annotated copy. One input gets the name
// itself. Of several, client.pcap becomes out.client.pcapng for out.pcapng. In a
// folder it becomes client.annotated.pcapng. Inputs that would share a name also
// get their letters.
func Names(name string, inputs []string) []string {
	prefix, suffix := stem(name)+".", extensionLike(name)
	switch info, err := os.Stat(name); {
	case name != outfile.Standard && err == nil && info.IsDir(), name != "" && os.IsPathSeparator(name[len(name)-1]):
		prefix, suffix = filepath.Clean(name)+string(filepath.Separator), ".annotated"+extension
	case len(inputs) == 1:
		return []string{name}
	}
	names, taken := make([]string, len(inputs)), map[string]bool{}
	for i, input := range inputs {
		names[i] = stem(filepath.Base(input))
		taken[strings.ToLower(names[i])] = true // Some file systems ignore case.
	}
	for i := range names {
		if len(taken) < len(names) {
			names[i] = unnamed.CaptureLabel(i) + "." + names[i]
		}
		names[i] = prefix + names[i] + suffix
	}
	return names
}

func isCompressed(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gz") }

func extensionLike(name string) string {
	if isCompressed(name) {
		return extension + ".gz"
	}
	return extension
}

// spareExisting changes the names that a file already has.
func spareExisting(names []string) {
	for i, name := range names {
		if info, err := os.Stat(name); name != outfile.Standard && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			names[i] = stem(name) + ".partial" + extensionLike(name)
		}
	}
}

var formats = []string{".pcap", ".pcapng", ".cap", ".erf", ".gz", ".zst", ".xz", ".lz4", ".bz2"}

// stem drops the endings that name a format, and keeps those of a host or a part.
func stem(name string) string {
	for slices.Contains(formats, strings.ToLower(filepath.Ext(name))) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// Check reports whether files could be written, and would replace no input and no
// capture but an annotated copy. It leaves devices and FIFOs alone, since opening
// those has effects.
func Check(names, inputs []string) error {
	for _, name := range names {
		if info, err := os.Stat(name); name == outfile.Standard || err == nil && !info.Mode().IsRegular() {
			continue
		}
		out, err := outfile.CreatePrivate(name, nil, inputs...)
		if err != nil {
			return err
		}
		if out.Abort(); isOriginal(name) {
			return &outfile.Error{Name: name, Err: outfile.ErrIsCapture}
		}
	}
	return nil
}
