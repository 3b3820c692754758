package analyzer

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
)

// Pairing says how the two directions are known to belong together.
type Pairing string

// The bases of a pairing.
const (
	PairingHandshake Pairing = "handshake" // the CM, or TCP on iWARP
	PairingInferred  Pairing = "inferred"  // only these two fit each other's PSNs
	PairingGuess     Pairing = "guess"     // others would fit as well
	PairingNone      Pairing = "none"      // only one direction was seen
)

// Connection is one attempt to join two QPs, or one iWARP stream.
// [Connection.Detail] has the rest of what is known.
type Connection struct {
	// ID counts from 1, in the order in which the connections began.
	ID      int     `json:"id"`
	Verdict Verdict `json:"verdict"`
	// Cause is the check behind a troubled verdict, or behind an unknown one if a request was being retried.
	Cause string `json:"cause,omitempty"`
	// Client sent the REQ or SYN or, with no handshake in sight, the first request.
	Client Endpoint `json:"client"`
	Server Endpoint `json:"server"`
	// Fabric is "InfiniBand", "RoCE v1", "RoCE v2" or "iWARP".
	Fabric string `json:"fabric"`
	// Transport is "RC", "UC" or "XRC".
	Transport string `json:"transport"`
	// Service names the upper protocol, if it is known.
	Service string    `json:"service,omitempty"`
	Pairing Pairing   `json:"pairing"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	// Packets counts both directions, with the handshake.
	Packets uint64 `json:"packets"`
	// Bytes is the payload that was delivered, each byte once, whether or not the capture has it.
	Bytes uint64 `json:"bytes"`
	// Resent counts the packets that were sent again, in both directions.
	Resent uint64 `json:"resent"`

	joined join.Connection
	lost   *[]check.TimeLost
	saved  *Detail
}

// SetDetail gives a connection that was read from a saved report what [Connection.Detail] is to return.
func (c *Connection) SetDetail(d Detail) { c.saved = &d }

// Endpoint is one end of a connection.
type Endpoint struct {
	// Address is an IP address, a GID, or a LID as in "LID 7".
	Address string `json:"address"`
	// QP is 0 if unknown, and on iWARP.
	QP uint32 `json:"qp,omitempty"`
	// Port is the RDMA-CM or TCP port, or 0.
	Port uint16 `json:"port,omitempty"`
	// Name is that of the host, if it is known.
	Name string `json:"name,omitempty"`
}

// String gives the address with the port if there is one, or else with the QP:
// "192.0.2.1:4420", "[fe80::1]:4420", "LID 7 port 4420" or "LID 7 QP 0x11".
// With a name it is as in "gpu7 (192.0.2.1:4420)".
func (e Endpoint) String() string {
	switch name := e.Name; {
	case name != "":
		e.Name = ""
		return name + " (" + e.String() + ")"
	case e.Port != 0 && strings.HasPrefix(e.Address, "LID"):
		return fmt.Sprintf("%s port %d", e.Address, e.Port)
	case e.Port != 0:
		return net.JoinHostPort(e.Address, strconv.Itoa(int(e.Port)))
	case e.QP != 0:
		return fmt.Sprintf("%s QP %#x", e.Address, e.QP)
	}
	return e.Address
}

// Detail is the part of a connection that is worked out on demand.
type Detail struct {
	// Directions holds the client's requests, then the server's.
	Directions [2]Direction `json:"directions"`
	Parameters []Parameter  `json:"parameters"`
	// PrivateData is what the upper protocol said in the handshake.
	PrivateData []PrivateData `json:"private_data"`
	// TimeLost lists where time went, largest first.
	TimeLost []TimeLost `json:"time_lost"`
	// Captures are the indexes of the captures that saw the connection.
	Captures []int `json:"captures"`
	// WiresharkFilter selects the connection's frames in the first of them.
	WiresharkFilter string `json:"wireshark_filter"`
	// WiresharkFilters has a filter for each of them, if they are several. It is
	// "" where a saved report gave none.
	WiresharkFilters []string `json:"wireshark_filters,omitempty"`
}

// Direction is the requests of one side, and the answers that they got.
type Direction struct {
	// Packets counts all that this side sent after the handshake, answers included.
	Packets uint64 `json:"packets"`
	// Operations lists those that were used. A READ's bytes flow the other way.
	Operations []Operation `json:"operations"`
	// Goodput is the bytes delivered a second, from the first request to the last answer. Idle time counts; see [Figures].
	Goodput float64 `json:"goodput"`
	// FirstPSN and LastPSN are 0 on iWARP and where no request was seen.
	FirstPSN uint32 `json:"first_psn"`
	LastPSN  uint32 `json:"last_psn"`
	Resent   uint64 `json:"resent"`
	// SequenceNAKs, RNRNAKs, FatalNAKs and CNPs were received by this side.
	SequenceNAKs uint64 `json:"sequence_naks"`
	RNRNAKs      uint64 `json:"rnr_naks"`
	FatalNAKs    uint64 `json:"fatal_naks"`
	CNPs         uint64 `json:"cnps"`
	ECNMarked    uint64 `json:"ecn_marked"`
	// Latency runs from a request to its answer, at the point of capture. Resent requests are left out.
	Latency Latency `json:"latency"`
	// UDPSourcePort, which switches choose a path by, and the MAC addresses are those of this
	// side's first packet, at the point of capture. They are zero where there are none.
	UDPSourcePort  uint16 `json:"udp_source_port,omitempty"`
	SourceMAC      string `json:"source_mac,omitempty"`
	DestinationMAC string `json:"destination_mac,omitempty"`
}

// Operation counts the messages of one kind that were sent, whether or not the capture has them.
type Operation struct {
	// Name is "SEND", "WRITE", "READ" or "ATOMIC"; FLUSH and ATOMIC WRITE count as the last.
	Name     string  `json:"name"`
	Messages uint64  `json:"messages"`
	Bytes    uint64  `json:"bytes"`
	Goodput  float64 `json:"goodput"`
}

// Latency summarises a set of delays.
type Latency struct {
	Samples uint64        `json:"samples"`
	Min     time.Duration `json:"min_ns"`
	Mean    time.Duration `json:"mean_ns"`
	Max     time.Duration `json:"max_ns"`
}

// Parameter sets what the handshake declared beside what the traffic showed.
// Either is "" if unknown.
type Parameter struct {
	// Name is one of: "fabric", "address type", "VLAN", "priority", "DSCP", "ECN",
	// "P_Key", "hop limit", "GRH", "path MTU", "largest packet", "first PSN",
	// "ACK timeout", "retry count", "RNR retry count", "RNR timer", "READ depth",
	// "flow control", "SRQ", "CM timeout", "CM retries", "ECE", and on iWARP
	// "MPA revision", "MPA CRC", "MPA markers" and "peer-to-peer". More may be added.
	Name string `json:"name"`
	// Side is the one whose sending it governs: "client", "server" or "both".
	Side     string `json:"side"`
	Declared string `json:"declared"`
	Observed string `json:"observed"`
	// Differs is set when the two disagree. That need be no fault, and Note then says why.
	Differs bool   `json:"differs"`
	Note    string `json:"note,omitempty"`
}

// PrivateData is one decoded field of a handshake message's private data.
type PrivateData struct {
	// Message names the one that carried it, as in "REQ".
	Message string `json:"message"`
	Name    string `json:"name"`
	Value   string `json:"value"`
}

// TimeLost is the time that one cause took from a connection.
type TimeLost struct {
	// Cause is "RNR waits", "timeouts", "go-back-N", "pauses", "credits" or
	// "set-up"; iWARP adds "fast resends" and "shut windows".
	Cause    string        `json:"cause"`
	Count    int           `json:"count"`
	Duration time.Duration `json:"duration_ns"`
}
