package packet

import "strconv"

// DropReason is sFlow's code for why a packet was dropped.
type DropReason uint32

// String returns words that can follow "dropped: ", such as "no buffer space".
func (r DropReason) String() string {
	if text, ok := dropReasons[r]; ok {
		return text
	}
	return "reason " + strconv.FormatUint(uint64(r), 10)
}

// dropReasons has a switch's reasons. Later codes are mostly a Linux host's, which names them in [Sample.Trap].
var dropReasons = map[DropReason]string{
	0:  "network unreachable",
	1:  "host unreachable",
	2:  "protocol unreachable",
	3:  "port unreachable",
	4:  "too big, and may not be fragmented",
	5:  "source route failed",
	6:  "no route to the network",
	7:  "destination host unknown",
	8:  "source host isolated",
	9:  "destination network prohibited",
	10: "destination host prohibited",
	11: "network unreachable for this traffic class",
	12: "host unreachable for this traffic class",
	13: "administratively prohibited",
	14: "host precedence violation",
	15: "precedence cutoff",

	256: "no reason given",
	257: "TTL exceeded",
	258: "denied by an ACL",
	259: "no buffer space",
	260: "random early detection (RED)",
	261: "traffic shaping or a rate limit",
	262: "larger than the MTU",
	263: "multicast source MAC",
	264: "VLAN tag mismatch",
	265: "VLAN not allowed on the ingress port",
	266: "ingress port blocked by spanning tree",
	267: "no port to forward to",
	268: "would leave by the port it came in on",
	269: "black-hole route",
	270: "not IP, and so not routable",
	271: "unicast destination IP under a multicast MAC",
	272: "loopback destination IP",
	273: "multicast source IP",
	274: "loopback source IP",
	275: "corrupt IP header",
	276: "broadcast source IP",
	277: "IPv6 multicast of a reserved scope",
	278: "IPv6 multicast of interface-local scope",
	279: "next hop unresolved",
	280: "multicast reverse path check failed",
	281: "not routable",
	282: "tunnel decapsulation failed",
	283: "multicast source MAC in the overlay",
	284: "an unnamed layer 2 reason",
	285: "an unnamed layer 3 reason",
	286: "an unnamed layer 3 exception",
	287: "an unnamed buffer reason",
	288: "an unnamed tunnel reason",
	289: "an unnamed layer 4 reason",
	290: "unspecified source IP",
	291: "MLAG port isolation",
	292: "black-hole neighbour entry",
	293: "source MAC equals destination MAC",
	294: "reserved destination MAC",
	295: "class E source IP",
	296: "multicast MAC does not match the destination IP",
	297: "source IP equals destination IP",
	298: "destination IP in 0.0.0.0/8",
	299: "link-local destination IP",
	300: "source MAC equals destination MAC in the overlay",
	301: "VLAN not allowed on the egress port",
	302: "unicast reverse path check failed",
	303: "split horizon",
	304: "port locked",
	305: "destination MAC filtered",
	306: "black-hole next hop",
}
