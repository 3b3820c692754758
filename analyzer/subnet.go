package analyzer

import "time"

// Subnet is an InfiniBand subnet, as the management datagrams of one capture showed it.
// It holds what was ever seen: a node that left stays, behind a link that is down.
// Whatever the capture did not tell is zero.
type Subnet struct {
	// Capture is an index into [Report.Captures]: of a rotated capture, its first part.
	Capture int `json:"capture"`
	// Requests counts the management requests, of which [Report.Exchanges] lists only some.
	Requests uint64 `json:"requests"`
	// Nodes are in order of discovery.
	Nodes    []Node        `json:"nodes"`
	Links    []Link        `json:"links"`
	Managers []Manager     `json:"managers"`
	Timeline []SubnetEvent `json:"timeline"`
}

// Node is a switch, a host's adapter or a router.
type Node struct {
	// Label is what findings call it, and no other node of the subnet has it: its name, or else its GUID, LID or route.
	Label string `json:"label"`
	// Kind is "switch", "host", "router" or "unknown".
	Kind string `json:"kind"`
	// Name is its NodeDescription.
	Name string   `json:"name,omitempty"`
	GUID string   `json:"guid,omitempty"`
	LIDs []uint16 `json:"lids,omitempty"`
	IPs  []string `json:"ips,omitempty"`
	// Local marks the node where the capture was taken.
	Local bool `json:"local,omitempty"`
	// IdlePorts read Down, and were never seen with a cable.
	IdlePorts []int `json:"idle_ports,omitempty"`
	// Suspect is the check of the worst finding that suspects the node, and no single link of it.
	Suspect string `json:"suspect,omitempty"`
}

// Link is a cable.
type Link struct {
	From LinkEnd `json:"from"`
	// To is nil if the capture does not show what is there.
	To *LinkEnd `json:"to,omitempty"`
	// State is the latest: "active", "armed", "initializing", "down", or "unknown" if neither port was read.
	// It is "moved" if one of the ports has since been seen on another cable.
	State string `json:"state"`
	// Width and Speed are the latest at which it was up, as in "4x" and "EDR".
	Width string `json:"width,omitempty"`
	Speed string `json:"speed,omitempty"`
	// Downs counts the times that it was seen to go down.
	Downs int `json:"downs,omitempty"`
	// Suspect is the check of the worst finding that has one of its ports among its [Finding.Suspects].
	Suspect string `json:"suspect,omitempty"`
}

// LinkEnd is a port.
type LinkEnd struct {
	// Node is an index into [Subnet.Nodes].
	Node int `json:"node"`
	Port int `json:"port"`
}

// Manager is a subnet manager.
type Manager struct {
	// Label is that of its node, or else its GUID, which is a port's.
	Label string `json:"label"`
	GUID  string `json:"guid,omitempty"`
	// State is the last that it gave or showed: "master", "standby", "discovering" or "not active".
	// It is "replaced" if it last called itself master, and another has acted as one since.
	State    string `json:"state"`
	Priority int    `json:"priority"`
}

// SubnetEvent is something that happened in a subnet.
type SubnetEvent struct {
	Capture int       `json:"capture"`
	Frame   uint64    `json:"frame"`
	Time    time.Time `json:"time"`
	// Kind is "sweep", "light-sweep", "trap", "report", "port" or "manager".
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
}

// DatagramFlow is the UD packets from one QP to another, or to a multicast group. Management datagrams are not among them.
type DatagramFlow struct {
	// Capture and Frame are those of the first packet.
	Capture    int
	Frame      uint64
	From, To   Endpoint
	Start, End time.Time
	// Bytes counts payload.
	Packets, Bytes uint64
}
