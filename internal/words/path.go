package words

import (
	"iter"
	"path/filepath"
	"strings"
)

// ShortPath returns as little of the end of a path as tells it from all that differ from it.
// A device keeps its whole path, since "63" says less than "/dev/fd/63".
func ShortPath(path string, all iter.Seq[string]) string {
	if strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/proc/") {
		return path
	}
	const separators = "/" + string(filepath.Separator)
	start := strings.LastIndexAny(path, separators) + 1
	for other := range all {
		for start > 0 && other != path && (other == path[start:] || strings.HasSuffix(other, path[start-1:])) {
			start = strings.LastIndexAny(path[:start-1], separators) + 1
		}
	}
	return path[start:]
}
