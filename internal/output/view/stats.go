package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// EstimateNote explains the sign that tables put before an estimate.
const EstimateNote = "~ marks bytes that were worked out from sequence numbers, or whose acknowledgements are not in the capture"

// RoundTripColumn heads the first of the columns about round trips.
const RoundTripColumn = "RTT p50"

// Moved says in one line what moved and how fast, or is "" if nothing did.
func Moved(f *analyzer.Figures) string {
	if f.Bytes == 0 {
		return ""
	}
	text := words.Bytes(f.Bytes)
	if f.Estimated {
		text = "about " + text
	}
	if f.Rate > 0 {
		text += fmt.Sprintf(" at %s while active (%s)", words.Rate(f.Rate), words.Duration(f.Active))
	}
	switch t := f.RoundTrip; {
	case t.Samples == 0:
	case t.Samples == 1 || f.Approximate && t.MaxFrame == 0:
		text += "; round trip " + words.Duration(t.P50)
	default:
		text += fmt.Sprintf("; round trip %s, p99 %s", words.Duration(t.P50), words.Duration(t.P99))
	}
	return text
}

// Traffic is the line of what moved, for a report that has no failure to tell of first.
func Traffic(r *analyzer.Report, summary Summary) []Remark {
	if summary.Verdict.Rank() >= analyzer.VerdictStalled.Rank() {
		return nil
	}
	if len(r.Connections) > quickToTotal {
		return roughTraffic(r)
	}
	if total := r.Total(); total.Bytes > 0 {
		return []Remark{{Label: "moved", Text: Moved(&total)}}
	}
	return nil
}

// quickToTotal is as many connections as take some 10 ms to add up.
const quickToTotal = 1 << 14

// roughTraffic is Traffic from the list of connections alone.
func roughTraffic(r *analyzer.Report) []Remark {
	var bytes uint64
	for i := range r.Connections {
		bytes += r.Delivered(&r.Connections[i])
	}
	if bytes == 0 {
		return nil
	}
	return []Remark{{Label: "moved", Text: "about " + words.Bytes(bytes) + `; "stats FILE" has the rates and round trips`}}
}

// Totals describes all the traffic of a report, a line a figure.
func Totals(r *analyzer.Report, f *analyzer.Figures) []Remark {
	rate := unlessZero(f.Rate, words.Rate)
	if rate != "" {
		rate += fmt.Sprintf(" while active, which was for %s; peak %s", words.Duration(f.Active), words.Rate(f.PeakRate))
	}
	moved := amount(f)
	if f.Messages.Count > 0 {
		moved += " in " + words.Count(f.Messages.Count, "message")
	}
	remarks := []Remark{
		{Label: "moved", Text: moved}, {Label: "rate", Text: rate}, {Label: "message size", Text: sizes(f)},
		{Label: "round trip", Text: roundTrip(r, f)}, {Label: "packets", Text: shares(f)},
	}
	return slices.DeleteFunc(remarks, func(r Remark) bool { return r.Text == "" })
}

func amount(f *analyzer.Figures) string {
	if f.Estimated {
		return "~" + words.Bytes(f.Bytes)
	}
	return words.Bytes(f.Bytes)
}

func sizes(f *analyzer.Figures) string {
	switch m := f.Messages; {
	case m.Count == 0:
		return ""
	case m.Max == 0:
		return "mean " + words.Bytes(m.Mean)
	case min(m.P50, m.Mean) == m.Max:
		return words.Bytes(m.Max)
	default:
		return fmt.Sprintf("p50 %s, mean %s, max %s", words.Bytes(m.P50), words.Bytes(m.Mean), words.Bytes(m.Max))
	}
}

func roundTrip(r *analyzer.Report, f *analyzer.Figures) string {
	t := f.RoundTrip
	if t.Samples == 0 {
		return ""
	}
	text := fmt.Sprintf("p50 %s, p99 %s, max %s", words.Duration(t.P50), words.Duration(t.P99), words.Duration(t.Max))
	if frame := worstFrame(r, t); frame != "" {
		text += " (frame " + frame + ")"
	}
	return text
}

func worstFrame(r *analyzer.Report, t analyzer.RoundTrip) string {
	if t.MaxFrame == 0 {
		return ""
	}
	frame := strconv.FormatUint(t.MaxFrame, 10)
	if len(r.Captures) > 1 {
		return r.CaptureLabel(t.MaxCapture) + ":" + frame
	}
	return frame
}

func shares(f *analyzer.Figures) string {
	if f.Packets == 0 {
		return ""
	}
	return fmt.Sprintf("%s of data and requests; %s resent, %s ECN-marked, %s drew a CNP",
		words.Number(f.Packets), percent(f.ResentShare), percent(f.MarkedShare), percent(f.CNPShare))
}

func percent(share float64) string {
	const whole = 1e12
	return words.Percent(int64(math.Ceil(share*whole)), whole)
}

// A figureColumn is left out of a table in which it is empty.
type figureColumn struct {
	title string
	cell  func(*analyzer.Figures) string
}

func figureColumns(r *analyzer.Report) []figureColumn {
	type figures = analyzer.Figures
	trip := func(title string, of func(analyzer.RoundTrip) time.Duration) figureColumn {
		return figureColumn{title, func(f *figures) string {
			if f.RoundTrip.Samples == 0 {
				return ""
			}
			return words.Duration(of(f.RoundTrip))
		}}
	}
	return []figureColumn{
		{"sent", amount},
		{"rate", func(f *figures) string { return unlessZero(f.Rate, words.Rate) }},
		{"peak", func(f *figures) string { return unlessZero(f.PeakRate, words.Rate) }},
		{"message", func(f *figures) string { return unlessZero(cmp.Or(f.Messages.P50, f.Messages.Mean), words.Bytes) }},
		trip(RoundTripColumn, func(t analyzer.RoundTrip) time.Duration { return t.P50 }),
		trip("p99", func(t analyzer.RoundTrip) time.Duration { return t.P99 }),
		trip("max", func(t analyzer.RoundTrip) time.Duration { return t.Max }),
		{"frame", func(f *figures) string { return worstFrame(r, f.RoundTrip) }},
		{"resent", func(f *figures) string { return unlessZero(f.ResentShare, percent) }},
		{"marked", func(f *figures) string { return unlessZero(f.MarkedShare, percent) }},
		{"CNPs", func(f *figures) string { return unlessZero(f.CNPShare, percent) }},
	}
}

// figureTable has a row for each item: its names, then its figures.
func figureTable[T any](r *analyzer.Report, title string, header []string, items []T, row func(*T) ([]string, *analyzer.Figures)) Section {
	s, columns := Section{Title: title, Header: header}, figureColumns(r)
	for _, column := range columns {
		s.Header = append(s.Header, column.title)
	}
	for i := range items {
		cells, f := row(&items[i])
		for _, column := range columns {
			cells = append(cells, column.cell(f))
		}
		s.Rows = append(s.Rows, cells)
	}
	return s.withoutEmptyColumns()
}

func (s Section) withoutEmptyColumns() Section {
	for i := len(s.Header) - 1; i >= 0; i-- {
		used := slices.ContainsFunc(s.Rows, func(row []string) bool { return row[i] != "" })
		for n, row := range s.Rows {
			if row[i] = cmp.Or(row[i], Absent); !used {
				s.Rows[n] = slices.Delete(row, i, i+1)
			}
		}
		if !used {
			s.Header = slices.Delete(s.Header, i, i+1)
		}
	}
	return s
}

// statsRows is how many rows each table of figures has, unless all are asked for.
const statsRows = 10

// StatsSections returns the tables of a report's figures that have rows. Unless all is set
// they keep to the busiest, and it names what it left out.
func StatsSections(r *analyzer.Report, stats *analyzer.Stats, all bool) (sections []Section, leftOut []string) {
	limit := func(n int, noun string) int {
		if all || n <= statsRows {
			return n
		}
		leftOut = append(leftOut, words.Count(n-statsRows, "more "+noun))
		return statsRows
	}
	host := func(address string) string { return cmp.Or(r.Host(address).Name, address) }
	hosts := figureTable(r, "Hosts", []string{"host", "received"}, stats.Hosts[:limit(len(stats.Hosts), "host")],
		func(h *analyzer.HostStats) ([]string, *analyzer.Figures) {
			return []string{host(h.Address), words.Bytes(h.ReceivedBytes)}, &h.Figures
		})
	sections = append(sections, hosts)
	if len(stats.Hosts) > 2 { // or they would repeat the hosts
		sections = append(sections, figureTable(r, "Pairs of hosts", []string{"from", "to"}, stats.Pairs[:limit(len(stats.Pairs), "pair")],
			func(p *analyzer.PairStats) ([]string, *analyzer.Figures) {
				return []string{host(p.From), host(p.To)}, &p.Figures
			}))
	}
	busiest := InOrder(r)
	byBytes.Sort(r, busiest)
	var connections []analyzer.ConnectionStats
	for _, c := range busiest[:limit(len(busiest), "connection")] {
		connections = append(connections, r.ConnectionStats(c))
	}
	sections = append(sections, figureTable(r, "Connections", []string{"ID", "client", "server"}, connections,
		func(c *analyzer.ConnectionStats) ([]string, *analyzer.Figures) {
			return []string{strconv.Itoa(c.ID), host(c.Client.Address), host(c.Server.Address)}, &c.Figures
		}), timeTable(connections))

	ports := Section{Title: "UDP source ports", Header: []string{"from", "to", "port", "connections", "sent", "of the pair"}}
	shared := slices.DeleteFunc(slices.Clone(stats.SourcePorts), func(p analyzer.SourcePortStats) bool { return p.Share > 0.999999 && p.Connections == 1 })
	for _, p := range shared[:limit(len(shared), "port")] {
		ports.Rows = append(ports.Rows, []string{host(p.From), host(p.To), strconv.Itoa(int(p.Port)), words.Number(p.Connections), words.Bytes(p.Bytes), percent(p.Share)})
	}
	return slices.DeleteFunc(slices.Concat(sections, []Section{ports}, CommandSections(r, stats.Commands)), func(s Section) bool { return len(s.Rows) == 0 }), leftOut
}

// timeParts names the parts of a connection's time.
var timeParts = []struct {
	short, long string
	of          func(*analyzer.TimeSpent) time.Duration
}{
	{"sending", "sending", func(t *analyzer.TimeSpent) time.Duration { return t.Sending }},
	{"network", "waiting for the network", func(t *analyzer.TimeSpent) time.Duration { return t.Network }},
	{"timers", "waiting for timers", func(t *analyzer.TimeSpent) time.Duration { return t.Timers }},
	{"receiver", "waiting for the receiver", func(t *analyzer.TimeSpent) time.Duration { return t.Receiver }},
	{"pauses", "paused", func(t *analyzer.TimeSpent) time.Duration { return t.Pauses }},
	{"application", "waiting for the application", func(t *analyzer.TimeSpent) time.Duration { return t.Application }},
}

var limits = map[analyzer.Limit]string{
	analyzer.LimitStalls:     "stalls: resends, a receiver that is not ready, or pauses",
	analyzer.LimitCongestion: "congestion control: CNPs slow the sender",
	analyzer.LimitOneMessage: "one message in flight: each waits for the answer to the last",
	analyzer.LimitReadDepth:  "the READ depth: too few are open at once to keep data coming",
	analyzer.LimitWindow:     "the window: new packets wait for acknowledgements",
	analyzer.LimitSmallMTU:   "a small MTU: the link is full, and headers take 7% of it or more",
	analyzer.LimitSender:     "the sender's pace: it sends as fast as its adapter or link lets it, and waits for nothing",
	analyzer.LimitIdle:       "the application: it mostly has nothing to send",
}

func timeTable(connections []analyzer.ConnectionStats) Section {
	s := Section{Title: "Where the time went", Header: []string{"ID", "duration"}}
	for _, part := range timeParts {
		s.Header = append(s.Header, part.short)
	}
	s.Header = append(s.Header, "limited by")
	for i := range connections {
		c := &connections[i]
		row := []string{strconv.Itoa(c.ID), words.Duration(c.Duration)}
		for _, part := range timeParts {
			row = append(row, unlessZero(uint64(part.of(&c.Time)), func(d uint64) string { return words.Percent(d, uint64(c.Duration)) }))
		}
		limit, _, _ := strings.Cut(limits[c.Limit], ":")
		s.Rows = append(s.Rows, append(row, limit))
	}
	return s.withoutEmptyColumns()
}

// SpeedSections returns a connection's tables of how fast its data moved, and of where its time went.
func SpeedSections(r *analyzer.Report, c *analyzer.Connection) []Section {
	stats := r.ConnectionStats(c)
	speed := Section{Title: "Speed", Header: []string{"data from the", "client", "server"}}
	row := func(name string, cell func(*analyzer.Figures) string) {
		if client, server := cell(&stats.Directions[0]), cell(&stats.Directions[1]); client+server != "" {
			speed.Rows = append(speed.Rows, []string{name, cmp.Or(client, Absent), cmp.Or(server, Absent)})
		}
	}
	row("delivered", func(f *analyzer.Figures) string {
		return unlessZero(f.Bytes, func(uint64) string { return strings.Replace(amount(f), "~", "about ", 1) })
	})
	row("rate while active", func(f *analyzer.Figures) string { return unlessZero(f.Rate, words.Rate) })
	row("peak rate", func(f *analyzer.Figures) string { return unlessZero(f.PeakRate, words.Rate) })
	row("round trip", func(f *analyzer.Figures) string { return roundTrip(r, f) })

	spent := Section{Title: "Where the time went", Header: []string{"", "time", "share"}}
	for _, part := range timeParts {
		if d := part.of(&stats.Time); d > 0 {
			spent.Rows = append(spent.Rows, []string{part.long, words.Duration(d), words.Percent(d, stats.Duration)})
		}
	}
	if stats.Limit != "" {
		spent.Title += " (limited by " + limits[stats.Limit] + ")"
	}
	if len(speed.Rows) == 0 && stats.Time.Lost() == 0 {
		return nil
	}
	return slices.DeleteFunc([]Section{speed, spent}, func(s Section) bool { return len(s.Rows) == 0 })
}
