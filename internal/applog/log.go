// Package applog reads the logs of jobs, kernels and subnet managers. It finds
// their RDMA errors, tells the first from its echoes, learns the hosts' names,
// and ties each error to the connections and findings of a report.
//
// Every line that it knows is a row in patterns.go.
package applog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// MaxErrors is how many different errors of each role are kept.
	MaxErrors = 2000
	// maxText is how much of an error's line is kept.
	maxText = 400
	// maxProcesses bounds the processes and the controllers that are remembered.
	maxProcesses = 1 << 16
	// maxOpen errors wait for a line that continues them, while other ranks' lines come between.
	maxOpen = 8
	// maxGap is how many lines later such a line may come.
	maxGap = 16
)

// Role is the part that a line plays in a failure.
type Role uint8

// The roles, in the order in which errors are listed.
const (
	Cause  Role = iota // it reports a fault
	Echo               // it follows from another error, here or on another host
	Notice             // it is usually harmless
	roles

	sequel  // it adds to the error before it
	fact    // it tells whose an address or a rank is
	ignored // it only resembles a later pattern
)

func (r Role) String() string { return [...]string{"cause", "echo", "notice"}[r] }

// Error is an error in a log, with all its repetitions.
type Error struct {
	Identity
	// File, Line, Text and Time are those of the earliest repetition.
	File string
	Line int
	Text string
	Time Stamp
	// Last is the time of the latest.
	Last Stamp
	// Count is how many lines report it.
	Count int
	Role  Role
}

// Identity is what an error says. A field that the line lacks is zero, or -1 for Rank.
type Identity struct {
	// Program is "" for a status that any program might print.
	Program string
	Host    string
	Rank    int
	Device  string
	Status  status.Code
	// Vendor is the adapter's code beside a completion status, and Reason the status of a CM event.
	Vendor, Reason int
	// Local and Remote are as they are on the wire.
	Local, Remote analyzer.Endpoint
	// Peer is the other host by its name, or by an address that RDMA need not use, such as NCCL's bootstrap socket.
	Peer string
	// GUID and Route are the node that a subnet manager's error is about.
	GUID, Route string

	meaning *Meaning
}

// File is one log that was read.
type File struct {
	Name  string `json:"name"`
	Lines int    `json:"lines"`
}

// Log holds what any number of logs say. The zero value is ready to read.
type Log struct {
	// Names learns the hosts and ranks that the logs mention. What it held before wins.
	Names names.Table
	Files []File
	// Omitted counts the lines of errors beyond MaxErrors.
	Omitted int

	errors  [roles][]*Error
	known   map[Identity]*Error
	open    []Error
	ranks   map[process]rank
	targets map[process]analyzer.Endpoint // of NVMe controllers

	line       []byte
	candidates []int
	values     values
}

// process is one process or one device of a host.
type process struct {
	host, device string
	pid          int
}

type rank struct{ rank, of int }

// Read adds a log. If it fails, what it had read is kept.
func (l *Log) Read(ctx context.Context, r io.Reader, name string) error {
	name, recognised := words.Safe(name), false
	clear(l.targets) // nvme0 in a log that names no host is another host's
	result, err := scan(ctx, r, func(number int, line, after []byte) {
		recognised = l.readLine(name, number, line, after) || recognised
	})
	l.closeOpen(0)
	l.Files = append(l.Files, File{name, result.lines})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case result.binary && !recognised:
		return fmt.Errorf("%s: not a log in plain text; unpack a compressed one first, and print a journal with journalctl", name)
	}
	return nil
}

// AddTerm adds an error that is known only by its meaning, such as one that a user typed.
func (l *Log) AddTerm(text string, m Meaning) {
	if m.role == sequel {
		m.role = Cause
	}
	l.keep(&Error{Identity: Identity{Rank: -1, Status: m.Status, meaning: &m}, Text: text, Count: 1, Role: m.role})
}

func (l *Log) readLine(file string, number int, raw, after []byte) bool {
	written, folded := l.fold(raw)
	sieve := theSieve()
	l.candidates = sieve.candidates(l.line, l.candidates[:0])
	v := &l.values
	for _, i := range l.candidates {
		p := &patterns[i]
		*v = values{Error: Error{Text: written}}
		v.Identity = Identity{Program: p.program, Rank: -1, Status: p.Status}
		start := sieve.forms[i].read(v, folded)
		if start < 0 {
			continue
		}
		if p.Term != "" {
			v.meaning = p.Meaning
		}
		if p.Meaning == cqeDump {
			v.readCQE(after)
		}
		v.readPrefix(folded[:start])
		v.File, v.Line, v.Count, v.Role = file, number, 1, p.role
		l.take(v)
		return true
	}
	return false
}

// fold returns a line with single spaces, as it was written and in lower case.
// It leaves the latter in l.line.
func (l *Log) fold(raw []byte) (written, folded string) {
	if l.line == nil {
		l.line = make([]byte, 2*reach+loadBytes)
	}
	l.line = l.line[:0]
	for rest, more := bytes.Trim(raw, " "), true; more; rest = bytes.TrimLeft(rest, " ") {
		var part []byte
		part, rest, more = bytes.Cut(rest, []byte("  "))
		if l.line = append(l.line, part...); more {
			l.line = append(l.line, ' ')
		}
	}
	written = string(l.line)
	lowerAll(l.line)
	return written, string(l.line)
}

func (l *Log) take(v *values) {
	if v.Role == ignored || v.Status == status.WCSuccess {
		return
	}
	l.learn(v)
	if v.Role == fact || v.Role == sequel && l.continues(&v.Error) {
		return
	}
	if v.Role == sequel {
		if v.Role = Cause; v.meaning == nil {
			return
		}
	}
	if m := ofStatus[v.Status]; v.Status != 0 && (v.meaning == nil || v.meaning == cqeDump) {
		if v.meaning, v.Role = nil, m.role; m.Text == "" {
			return // an event of a healthy connection
		}
	}
	if v.Status == 0 && v.meaning == nil {
		return
	}
	l.closeOpen(maxOpen - 1)
	l.open = append(l.open, v.Error)
}

// learn notes what a line tells of its host, and fills in what earlier lines told.
func (l *Log) learn(v *values) {
	if l.ranks == nil {
		l.ranks, l.targets = map[process]rank{}, map[process]analyzer.Endpoint{}
	}
	// A process has a rank in each of its groups. The largest group is the job.
	self := process{host: v.Host, pid: v.pid}
	if known, ok := l.ranks[self]; v.ranks > known.of && v.pid > 0 && (ok || len(l.ranks) < maxProcesses) {
		self.host = strings.Clone(self.host)
		l.ranks[self] = rank{v.Rank, v.ranks}
	} else if ok && (v.Rank < 0 || v.ranks > 0) {
		v.Rank = known.rank
	}
	if v.Rank < 0 {
		v.Rank = v.task - 1
	} else {
		l.Names.AddRank(v.Host, v.Rank)
	}

	if v.Local.Address != "" && l.Names.Name(v.Local.Address) == "" {
		l.Names.Add(v.Local.Address, v.Host)
	}
	if v.name != "" {
		l.Names.Add(v.GUID, v.name)
		l.Names.Add(v.Remote.Address, v.name)
	}
	if v.Program == nvme {
		if v.Role == fact && len(l.targets) < maxProcesses {
			l.targets[process{host: strings.Clone(v.Host), device: strings.Clone(v.Device)}] = v.Remote
		}
		v.Remote = l.targets[process{host: v.Host, device: v.Device}]
	}
}

// continues adds what a line says to the error that it belongs to, if there is one.
func (l *Log) continues(next *Error) bool {
	for i := len(l.open) - 1; i >= 0 && next.Line-l.open[i].Line <= maxGap; i-- {
		e := &l.open[i]
		if e.Program != next.Program || e.Host != next.Host || e.Rank != next.Rank {
			continue
		}
		if e.Local.QP != 0 || e.Route != "" {
			return false
		}
		e.Local.QP, e.Route = next.Local.QP, next.Route
		if next.Remote != (analyzer.Endpoint{}) {
			e.Remote = next.Remote
		}
		return true
	}
	return false
}

// closeOpen keeps the oldest open errors, until n are left.
func (l *Log) closeOpen(n int) {
	closed := max(0, len(l.open)-n)
	for i := range closed {
		l.keep(&l.open[i])
	}
	l.open = slices.Delete(l.open, 0, closed)
}

// keep counts an error, and copies it if it is new or the earliest of its kind.
func (l *Log) keep(e *Error) {
	list := &l.errors[e.Role]
	kept := l.known[e.Identity]
	e.Last = e.Time
	switch {
	case kept != nil && !e.Time.before(kept.Time):
		if kept.Count++; kept.Last.before(e.Time) {
			kept.Last = e.Time
		}
		return
	case kept != nil:
		e.Count, e.Last = e.Count+kept.Count, kept.Last
	case len(*list) < MaxErrors:
		kept = new(Error)
		*list = append(*list, kept)
	case e.Time.before((*list)[MaxErrors-1].Time):
		// The last place goes to the earliest of the rest, which may be the first of all.
		kept = (*list)[MaxErrors-1]
		l.Omitted += kept.Count
		delete(l.known, kept.Identity)
	default:
		l.Omitted++
		return
	}
	*kept = *e
	kept.Text = words.Clip(words.Safe(e.Text), maxText)
	if l.known == nil {
		l.known = map[Identity]*Error{}
	}
	l.known[kept.Identity] = kept
}

// Order says how far the order of errors can be trusted.
type Order string

// The bases of an order.
const (
	InTime      Order = "time"       // every error has a time
	InLocalTime Order = "local time" // some times have no zone, and are taken to be in this machine's
	InLines     Order = "line"       // some have no time, and all are in one log
	Unordered   Order = "none"       // some have no time, and they are in several logs
)

// Errors returns the causes, then the echoes, then the notices, each the
// earliest first. The order is that of the first of these groups.
func (l *Log) Errors() (all []*Error, order Order) {
	order = InLines
	for _, list := range l.errors {
		list = slices.Clone(list)
		if own := sortErrors(list); len(all) == 0 && len(list) > 0 {
			order = own
		}
		all = append(all, list...)
	}
	return all, order
}

func sortErrors(list []*Error) Order {
	has := func(test func(*Error) bool) bool { return slices.ContainsFunc(list, test) }
	if len(list) == 0 || has(func(e *Error) bool { return e.Time.IsZero() }) {
		if has(func(e *Error) bool { return e.File != list[0].File }) {
			return Unordered
		}
		return InLines
	}
	dated := list[max(0, slices.IndexFunc(list, func(e *Error) bool { return e.Time.hasYear }))].Time.wall
	slices.SortStableFunc(list, func(a, b *Error) int {
		return a.Time.near(dated, time.Local).Compare(b.Time.near(dated, time.Local))
	})
	if has(func(e *Error) bool { return e.Time.hasZone != list[0].Time.hasZone }) {
		return InLocalTime
	}
	return InTime
}
