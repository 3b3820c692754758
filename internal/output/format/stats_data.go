package format

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// statsJSON streams, as JSON does.
func statsJSON(_ context.Context, w io.Writer, r *analyzer.Report, _ view.Options) error {
	stats := r.Stats()
	total, err := json.Marshal(stats.Total)
	j := &jsonStream{out: w, err: err}
	j.text(fmt.Sprintf("{\n  \"schema\": %d,\n  \"partial\": %t,\n  \"total\": %s", stats.Schema, stats.Partial, total))
	jsonList(j, "hosts", false, stats.Hosts, itself)
	jsonList(j, "pairs", false, stats.Pairs, itself)
	jsonList(j, "connections", false, r.Connections, func(c *connection) any { return r.ConnectionStats(c) })
	jsonList(j, "source_ports", false, stats.SourcePorts, itself)
	jsonList(j, "commands", false, stats.Commands, itself)
	jsonList(j, "timeline", false, stats.Timeline, itself)
	j.text("\n}\n")
	return j.err
}

var statsHeader = []string{
	"kind", "id", "from", "to", "udp_source_port", "protocol", "command",
	"sent_bytes", "received_bytes", "estimated", "approximate", "active_s", "active_send_bytes_per_s", "peak_send_bytes_per_s",
	"messages", "message_mean_bytes", "message_p50_bytes", "message_max_bytes",
	"samples", "p50_s", "p99_s", "max_s", "max_capture", "max_frame", "packets", "resent_share", "ecn_marked_share", "cnp_share",
	"duration_s", "sending_s", "network_s", "timers_s", "receiver_s", "pauses_s", "application_s", "limit",
	"unanswered", "failed",
}

// statsRow holds cells by the names of their columns.
type statsRow map[string]string

// statsCSV writes one table, whose first column says what each row is of.
func statsCSV(_ context.Context, w io.Writer, r *analyzer.Report, _ view.Options) error {
	out, stats := csv.NewWriter(w), r.Stats()
	err, cells := out.Write(statsHeader), slices.Clone(statsHeader)
	write := func(row statsRow) {
		for i, name := range statsHeader {
			cells[i] = inert(row[name])
		}
		if err == nil {
			err = out.Write(cells)
		}
	}
	write(statsRow{"kind": "total"}.with(r, &stats.Total))
	for _, h := range stats.Hosts {
		write(statsRow{"kind": "host", "from": h.Address, "received_bytes": decimal(h.ReceivedBytes)}.with(r, &h.Figures))
	}
	for _, p := range stats.Pairs {
		write(statsRow{"kind": "pair", "from": p.From, "to": p.To}.with(r, &p.Figures))
	}
	for i := 0; i < len(r.Connections) && err == nil; i++ {
		c := r.ConnectionStats(&r.Connections[i])
		write(statsRow{
			"kind": "connection", "id": strconv.Itoa(c.ID), "from": c.Client.Address, "to": c.Server.Address, "duration_s": seconds(c.Duration),
			"sending_s": seconds(c.Time.Sending), "network_s": seconds(c.Time.Network), "timers_s": seconds(c.Time.Timers),
			"receiver_s": seconds(c.Time.Receiver), "pauses_s": seconds(c.Time.Pauses), "application_s": seconds(c.Time.Application), "limit": string(c.Limit),
		}.with(r, &c.Figures))
	}
	for _, p := range stats.SourcePorts {
		write(statsRow{"kind": "source_port", "from": p.From, "to": p.To, "udp_source_port": decimal(uint64(p.Port)), "sent_bytes": decimal(p.Bytes)})
	}
	for _, c := range stats.Commands {
		write(statsRow{
			"kind": "command", "protocol": c.Protocol, "command": c.Name,
			"sent_bytes": decimal(c.Bytes), "unanswered": decimal(c.Unanswered), "failed": decimal(c.Failed),
		}.withTimes(c.Answered, c.P50, c.P99, c.Max))
	}
	out.Flush()
	return out.Error()
}

func (row statsRow) with(r *analyzer.Report, f *analyzer.Figures) statsRow {
	row["sent_bytes"], row["estimated"], row["approximate"] = decimal(f.Bytes), strconv.FormatBool(f.Estimated), strconv.FormatBool(f.Approximate)
	row["active_s"], row["active_send_bytes_per_s"], row["peak_send_bytes_per_s"] = seconds(f.Active), ifKnown(uint64(f.Rate)), ifKnown(uint64(f.PeakRate))
	m := f.Messages
	row["messages"], row["message_mean_bytes"], row["message_p50_bytes"], row["message_max_bytes"] = decimal(m.Count), ifKnown(m.Mean), ifKnown(m.P50), ifKnown(m.Max)
	row["packets"] = decimal(f.Packets)
	for name, share := range map[string]float64{"resent_share": f.ResentShare, "ecn_marked_share": f.MarkedShare, "cnp_share": f.CNPShare} {
		row[name] = strconv.FormatFloat(share, 'f', 6, 64)
	}
	t := f.RoundTrip
	if t.MaxFrame != 0 {
		row["max_capture"], row["max_frame"] = r.Captures[t.MaxCapture].Name, decimal(t.MaxFrame)
	}
	return row.withTimes(t.Samples, t.P50, t.P99, t.Max)
}

func (row statsRow) withTimes(samples uint64, p50, p99, most time.Duration) statsRow {
	if row["samples"] = decimal(samples); samples > 0 {
		row["p50_s"], row["p99_s"], row["max_s"] = seconds(p50), seconds(p99), seconds(most)
	}
	return row
}
