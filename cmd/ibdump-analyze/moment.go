package main

import (
	"errors"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// A bare number of seconds from here on, which is in 2001, is a Unix time.
	earliestUnixTime = 1e9 * time.Second
)

// moment is a flag for a time, which may be known only once the capture's is.
type moment struct {
	text    string
	resolve func(start, end time.Time) time.Time
}

func (m *moment) String() string { return m.text }
func (m *moment) Type() string   { return "time" }
func (m *moment) given() bool    { return m.resolve != nil }

// within returns the time for a capture that runs from start to end, or the
// zero time if the flag was not given.
func (m *moment) within(start, end time.Time) time.Time {
	if !m.given() {
		return time.Time{}
	}
	return m.resolve(start, end)
}

func (m *moment) Set(s string) error {
	m.text = s
	if t, ok := parseDate(s); ok {
		m.resolve = func(_, _ time.Time) time.Time { return t }
	} else if clock, ok := parseTime(s, "15:04:05", "15:04"); ok {
		m.resolve = func(start, end time.Time) time.Time { return nearest(clock, start, end) }
	} else if offset, ok := parseOffset(s); ok {
		m.resolve = func(start, _ time.Time) time.Time { return start.Add(offset) }
	} else {
		return errors.New("give a time of day (14:03:22), a date (2025-03-01T14:03:22+01:00) or an offset into the capture (1.5s)")
	}
	return nil
}

func parseDate(s string) (time.Time, bool) {
	if d, err := time.ParseDuration(s + "s"); err == nil && d >= earliestUnixTime {
		return time.Unix(0, int64(d)).UTC(), true
	}
	return parseTime(s, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly)
}

// parseTime tries each layout with and without a zone. Without, it is UTC, as in reports.
func parseTime(s string, layouts ...string) (time.Time, bool) {
	s = strings.TrimSuffix(s, " UTC")
	for _, layout := range layouts {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.ParseInLocation(layout+zone, s, time.UTC); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// parseOffset takes a bare number as seconds, as Wireshark's time column has them.
func parseOffset(s string) (time.Duration, bool) {
	if strings.Trim(s, "+.0123456789") == "" {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	return d, err == nil && d >= 0
}

// nearest finds the day on which a time of day first falls inside the capture,
// or else the one on which it comes closest.
func nearest(clock, start, end time.Time) time.Time {
	year, month, date := start.In(clock.Location()).Date()
	after := time.Date(year, month, date, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), clock.Location())
	if after.Before(start) {
		after = after.Add(day)
	}
	if before := after.Add(-day); start.Sub(before) < after.Sub(end) {
		return before
	}
	return after
}
