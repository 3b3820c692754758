package format

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var csvHeader = []string{
	"capture", "id", "verdict", "cause",
	"client_address", "client_port", "client_qp", "server_address", "server_port", "server_qp",
	"fabric", "transport", "service", "pairing", "start", "duration_s", "packets", "bytes", "resent",
	"sequence_naks", "rnr_naks", "fatal_naks", "cnps", "ecn_marked", "time_lost_s",
	"client_goodput_bytes_per_s", "server_goodput_bytes_per_s", "wireshark_filter",
	"client_name", "server_name", "client_udp_source_port", "server_udp_source_port", "client_mac", "server_mac", "wireshark_filters",
}

// CSV writes a header, and a row for each of the report's connections in the list.
func CSV(w io.Writer, r *analyzer.Report, list []*analyzer.Connection) error {
	out := csv.NewWriter(w)
	err := out.Write(csvHeader)
	for i := 0; i < len(list) && err == nil; i++ {
		detail := list[i].Detail()
		err = out.Write(csvRow(r, list[i], &detail))
	}
	out.Flush()
	return out.Error()
}

func csvRow(r *analyzer.Report, c *connection, d *analyzer.Detail) []string {
	names := make([]string, len(d.Captures))
	for i, index := range d.Captures {
		names[i] = r.Captures[index].Name
	}
	var lost time.Duration
	for _, t := range d.TimeLost {
		lost += t.Duration
	}
	client, server := &d.Directions[0], &d.Directions[1]
	row := []string{inert(strings.Join(names, " | ")), strconv.Itoa(c.ID), string(c.Verdict), c.Cause}
	for _, e := range [...]analyzer.Endpoint{c.Client, c.Server} {
		row = append(row, inert(e.Address), ifKnown(uint64(e.Port)), ifKnown(uint64(e.QP)))
	}
	return append(row,
		c.Fabric, c.Transport, inert(c.Service), string(c.Pairing),
		c.Start.UTC().Format(time.RFC3339Nano), seconds(c.End.Sub(c.Start)), decimal(c.Packets), decimal(c.Bytes), decimal(c.Resent),
		decimal(client.SequenceNAKs+server.SequenceNAKs), decimal(client.RNRNAKs+server.RNRNAKs), decimal(client.FatalNAKs+server.FatalNAKs),
		decimal(client.CNPs+server.CNPs), decimal(client.ECNMarked+server.ECNMarked), seconds(lost),
		fmt.Sprintf("%.0f", client.Goodput), fmt.Sprintf("%.0f", server.Goodput), inert(d.WiresharkFilter),
		inert(c.Client.Name), inert(c.Server.Name), ifKnown(uint64(client.UDPSourcePort)), ifKnown(uint64(server.UDPSourcePort)),
		inert(client.SourceMAC), inert(server.SourceMAC), inert(strings.Join(d.WiresharkFilters, " | ")))
}

func decimal(n uint64) string        { return strconv.FormatUint(n, 10) }
func seconds(d time.Duration) string { return strconv.FormatFloat(max(d, 0).Seconds(), 'f', 9, 64) }

func ifKnown(n uint64) string {
	if n == 0 {
		return ""
	}
	return decimal(n)
}

// inert keeps a spreadsheet from taking text for a formula, even where it splits
// cells at semicolons.
func inert(text string) string {
	parts := strings.Split(words.Safe(text), ";")
	for i, part := range parts {
		if rest := strings.TrimLeft(part, ` "`); rest != "" && strings.ContainsRune("=+-@", rune(rest[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
