package applog

import (
	"strconv"
	"strings"
	"time"
)

// Stamp is a time as a log gives it, which is often without a year or a zone.
type Stamp struct {
	// wall is in UTC if the zone is missing, and in anyYear if the year is.
	wall             time.Time
	hasYear, hasZone bool
}

const (
	anyYear = 2000 // has every date
	// firstEpoch tells seconds since 1970 from seconds since boot.
	firstEpoch = 1e9
	clockShape = "00:00:00"
	months     = "jan feb mar apr may jun jul aug sep oct nov dec "
)

// IsZero reports whether the line had no time of day.
func (s Stamp) IsZero() bool { return s.wall.IsZero() }

// String writes as much as the log said.
func (s Stamp) String() string {
	switch {
	case s.IsZero():
		return ""
	case s.hasZone:
		return s.wall.UTC().Format("2006-01-02 15:04:05.000 UTC")
	case s.hasYear:
		return s.wall.Format("2006-01-02 15:04:05.000")
	}
	return s.wall.Format("Jan 2 15:04:05.000")
}

// near returns the moment, taking a missing year to be the one that brings it
// nearest to another moment, and a missing zone to be the given one.
func (s Stamp) near(other time.Time, zone *time.Location) time.Time {
	if s.hasZone {
		return s.wall
	}
	in := func(year int) time.Time {
		w := s.wall
		return time.Date(year, w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), w.Nanosecond(), zone)
	}
	if s.hasYear {
		return in(s.wall.Year())
	}
	const halfYear = 183 * 24 * time.Hour
	switch t := in(other.Year()); {
	case t.Sub(other) > halfYear:
		return in(other.Year() - 1)
	case other.Sub(t) > halfYear:
		return in(other.Year() + 1)
	default:
		return t
	}
}

func (s Stamp) before(other Stamp) bool {
	if s.IsZero() || other.IsZero() {
		return false
	}
	if s.hasYear && other.hasYear && s.hasZone == other.hasZone {
		return s.wall.Before(other.wall)
	}
	if s.hasYear {
		return s.near(s.wall, time.Local).Before(other.near(s.wall, time.Local))
	}
	return s.near(other.wall, time.Local).Before(other.near(other.wall, time.Local))
}

// readTime finds the first time in the head of a line, which is in lower case.
func readTime(head string) Stamp {
	for i := 0; i+len(clockShape) <= len(head); i++ {
		if head[i+2] == ':' && hasShape(head[i:], clockShape) {
			if s := readClock(head[:i], head[i:]); !s.IsZero() {
				return s
			}
		}
	}
	// UCX and journalctl -o short-unix count seconds.
	for word := range strings.FieldsSeq(head) {
		word = word[strings.LastIndexByte(word, '[')+1:]
		if hasShape(word, "0000000000.0") && atoi(word[:10]) >= firstEpoch {
			nanoseconds, _ := fraction(word[11:])
			return Stamp{time.Unix(int64(atoi(word[:10])), int64(nanoseconds)), true, true}
		}
	}
	return Stamp{}
}

// readClock reads the time of day that starts the text, and the date before it.
func readClock(before, text string) Stamp {
	year, month, day := readDate(before)
	hour, minute, second, rest := atoi(text[0:2]), atoi(text[3:5]), atoi(text[6:8]), text[len(clockShape):]
	nanoseconds := 0
	if hasShape(rest, ".0") || hasShape(rest, ",0") || hasShape(rest, " 000000 [") { // the last is OpenSM's
		nanoseconds, rest = fraction(rest[1:])
	}
	if year == 0 && hasShape(rest, " 0000]") { // dmesg -T
		year = atoi(rest[1:5])
	}
	s := Stamp{hasYear: year > 0}
	if !s.hasYear {
		year = anyYear
	}
	s.wall = time.Date(year, time.Month(month), day, hour, minute, second, nanoseconds, time.UTC)
	if int(s.wall.Month()) != month || s.wall.Day() != day {
		return Stamp{}
	}
	if offset, ok := readZone(rest); ok && s.hasYear {
		s.wall, s.hasZone = s.wall.Add(-offset), true
	}
	return s
}

// readDate reads the date at the end of the text. A year that is missing is 0.
func readDate(text string) (year, month, day int) {
	text = strings.TrimRight(text, "t _")
	space := strings.LastIndexByte(text, ' ')
	word := text[max(space, strings.LastIndexByte(text, '['))+1:]
	if iso := word[max(0, len(word)-10):]; hasShape(iso, "0000-00-00") || hasShape(iso, "0000/00/00") {
		return atoi(iso[:4]), atoi(iso[5:7]), atoi(iso[8:])
	}
	word = word[strings.LastIndexByte(word, ':')+1:]
	if len(word) >= len("e114") && strings.IndexByte("iwef", word[0]) >= 0 { // glog: a level, then [[YYYY]M]MDD
		n := atoi(word[1:])
		return n / 10000, n / 100 % 100, n % 100
	}
	if space >= len("jan") { // syslog
		if i := strings.Index(months, text[space-3:space+1]); i%4 == 0 {
			return 0, i/4 + 1, atoi(word)
		}
	}
	return 0, 0, 0
}

func readZone(text string) (offset time.Duration, ok bool) {
	if strings.HasPrefix(text, "z") || strings.HasPrefix(text, " utc") {
		return 0, true
	}
	text = strings.TrimPrefix(text, " ")
	if text == "" || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hhmm := strings.Replace(text[1:min(len(text), len("+00:00"))], ":", "", 1)
	if !hasShape(hhmm, "0000") {
		return 0, false
	}
	offset = time.Duration(atoi(hhmm[:2]))*time.Hour + time.Duration(atoi(hhmm[2:4]))*time.Minute
	if text[0] == '-' {
		offset = -offset
	}
	return offset, true
}

// fraction reads the digits after a decimal point.
func fraction(text string) (nanoseconds int, rest string) {
	places := text[:digits.length(text)]
	for i := range 9 {
		if nanoseconds *= 10; i < len(places) {
			nanoseconds += int(places[i] - '0')
		}
	}
	return nanoseconds, text[len(places):]
}

// hasShape reports whether the text starts like the shape, in which 0 is any digit.
func hasShape(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || !digits[text[i]]) {
			return false
		}
	}
	return true
}

// atoi returns 0 for what is no number.
func atoi(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil {
		return 0
	}
	return n
}
