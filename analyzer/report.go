package analyzer

import "time"

// Schema is the version of the JSON form of a [Report]. Fields are added within
// a version, and never removed or changed in meaning.
const Schema = 1

// Report is a snapshot of the analysis. It shares nothing mutable with what
// made it, so any goroutine may read it. Its slices are never nil unless they say so, and its text
// holds no control characters.
type Report struct {
	Schema int `json:"schema"`
	// Partial is set when reading had not reached the end of the input.
	Partial bool `json:"partial"`
	// Saved is set if it was made of saved reports, and so has none of the packets.
	Saved    bool      `json:"-"`
	Captures []Capture `json:"captures"`
	// Skipped lists the files that were no captures, or could not be opened. It is nil if there are none.
	Skipped []SkippedFile `json:"skipped,omitempty"`
	// Relations says how several captures were found to belong together.
	Relations []Relation `json:"relations"`
	// Paths compares what two captures saw of each direction between two hosts.
	Paths []Path `json:"paths"`
	// Findings come worst first.
	Findings []Finding `json:"findings"`
	// Connections come in the order of their IDs, which is the order they began in.
	Connections []Connection `json:"connections"`
	// Exchanges lists management requests: all that failed, and the latest others.
	Exchanges []Exchange `json:"exchanges"`
	// Subnets has one for each capture that holds InfiniBand's subnet management, and is nil if none does.
	Subnets []Subnet `json:"subnets,omitempty"`
	// Datagrams are in the order that they began in each capture, and nil if there are none.
	Datagrams []DatagramFlow `json:"-"`
	// Evictions lists what was forgotten to stay within the limits.
	Evictions []Eviction `json:"evictions"`
	// Hosts lists the report's addresses that have a name, sorted as text.
	Hosts []Host `json:"hosts"`

	source *source
	window window
}

// Capture describes one input and what it is worth.
type Capture struct {
	Name string `json:"name"`
	// Host is where it was captured, if the file says. Label, if set, stands for it in place of a letter.
	Host  string `json:"host,omitempty"`
	Label string `json:"label,omitempty"`
	// Format is the container and its compression, as in "pcapng, zstd".
	Format  string    `json:"format"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	Packets uint64    `json:"packets"`
	// RDMAPackets counts InfiniBand, RoCE and iWARP packets.
	RDMAPackets uint64 `json:"rdma_packets"`
	// Malformed packets were counted and skipped.
	Malformed uint64 `json:"malformed"`
	Truncated uint64 `json:"truncated"`
	// Unjudged RDMA packets are of a transport whose rules are not public, such as DC, or were cut too short to follow.
	Unjudged uint64 `json:"unjudged"`
	// Duplicates are a mirror's extra copies, which the analysis leaves out.
	Duplicates uint64 `json:"duplicates"`
	// Missed packets were on the wire, as acknowledgements prove, and are not in the capture.
	Missed uint64 `json:"missed"`
	// Dropped is what the capturing program itself admits to having lost.
	Dropped     uint64 `json:"dropped"`
	ICRCChecked uint64 `json:"icrc_checked"`
	ICRCBad     uint64 `json:"icrc_bad"`
	// ClockOffset is how far this capture's clock is ahead of the report's, which
	// is that of the first capture it shares packets with. Start and End are on
	// the capture's own clock, and all other times on the report's.
	ClockOffset time.Duration `json:"clock_offset_ns"`
	// Warnings name damage to the file, and malformed packets.
	Warnings []string `json:"warnings"`
}

// RelationKind is a way in which captures belong together.
type RelationKind string

// The kinds of relation.
const (
	RelationRotated   RelationKind = "rotated"   // consecutive parts of one capture
	RelationTap       RelationKind = "tap"       // the two directions of one link, in a file each
	RelationEnds      RelationKind = "ends"      // the same traffic, seen from two places
	RelationJob       RelationKind = "job"       // more than two hosts that talk to each other
	RelationSame      RelationKind = "same"      // the same capture again; only the first is used
	RelationUnrelated RelationKind = "unrelated" // nothing in common
)

// Relation is a conclusion about some of the captures.
type Relation struct {
	Kind RelationKind `json:"kind"`
	// Captures are indexes into [Report.Captures].
	Captures []int  `json:"captures"`
	Summary  string `json:"summary"`
}

// Path is what became of the packets from one host to another, during the time
// that captures near both cover.
type Path struct {
	// From and To are addresses, and FromCapture and ToCapture the indexes of the captures near them.
	From        string `json:"from"`
	To          string `json:"to"`
	FromCapture int    `json:"from_capture"`
	ToCapture   int    `json:"to_capture"`
	Sent        uint64 `json:"sent"`
	Arrived     uint64 `json:"arrived"`
	Lost        uint64 `json:"lost"`
	Reordered   uint64 `json:"reordered"`
	// NotCaptured packets are missing from one capture, yet got through.
	NotCaptured uint64 `json:"not_captured"`
	// Unknown packets were sent when the far capture could not have shown them.
	Unknown uint64 `json:"unknown"`
	// Estimated is set when the counts are scaled up from a sample.
	Estimated      bool          `json:"estimated"`
	DelayVariation time.Duration `json:"delay_variation_ns"`
	// Rewrites says what the path changed, as in "DSCP 26 → 0".
	Rewrites []string `json:"rewrites"`
}

// Exchange is a management request (an SMP, an SA query, another MAD) and its answer.
type Exchange struct {
	Capture int       `json:"capture"`
	Frame   uint64    `json:"frame"`
	Time    time.Time `json:"time"`
	From    string    `json:"from"`
	// To is an address, or ends in a directed route.
	To string `json:"to"`
	// Request is the class, method and attribute.
	Request  string `json:"request"`
	Attempts int    `json:"attempts"`
	// ResponseFrame is 0 if nothing answered.
	ResponseFrame uint64        `json:"response_frame"`
	Latency       time.Duration `json:"latency_ns"`
	// Outcome is "ok", "no response" or the error status in words.
	Outcome string `json:"outcome"`
	Failed  bool   `json:"failed"`
}

// Eviction counts the entries that one table gave up.
type Eviction struct {
	// Table says in words what was kept, and Limit how many entries it holds.
	Table string `json:"table"`
	Limit int    `json:"limit"`
	Count uint64 `json:"count"`
}
