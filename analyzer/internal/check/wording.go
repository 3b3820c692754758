package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// These phrases are shared by several checks.

func lasted(d time.Duration) string { return words.Duration(d) }

func inBytes[N words.Integer](n N) string { return words.Count(n, "byte") }

// times writes "once", "twice" or "3 times".
func times[N words.Integer](n N) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return words.Number(n) + " times"
}

func byTransport(c *Case, rdma, iwarp string) string {
	if c.IWARP() {
		return iwarp
	}
	return rdma
}

// target names the QP that the requests go to.
func target(c *Case) string {
	if c.Peer().QP == 0 || c.Stall.Layer != record.RC {
		return c.Receiver().String()
	}
	return c.Receiver().String() + " QP " + c.Peer().QP.String()
}

// service names what the client asked for.
func service(c *Case) string {
	name := "the service"
	switch port := c.Sides[record.Server].Port; {
	case port != 0:
		name = fmt.Sprintf("port %d", port)
	case c.Handshake != nil && c.Handshake.Service != 0:
		name = "service " + c.Handshake.Service.String()
	}
	if protocol := c.Service.String(); protocol != "" {
		name += " (" + protocol + ")"
	}
	return name
}

// port names what a firewall would have to allow.
func port(c *Case) string {
	if c.IWARP() {
		return fmt.Sprintf("TCP port %d", c.Sides[record.Server].Port)
	}
	return "UDP port 4791"
}

// refused names the request of a Refusal.
func refused(c *Case) string {
	name := ""
	if t := c.Terminate(); t != nil && t.HasOffender {
		name = verbOf(t.Offender.Opcode)
	} else if request := c.Stall.First; request.Seen() && request.BTH {
		name = request.Traits().Verb.String()
	}
	switch {
	case name == "":
		return byTransport(c, "a request", "a message")
	case name == record.Atomic.String():
		return "an atomic"
	case strings.ContainsAny(name[:1], "AEIOU"):
		return "an " + name
	}
	return "a " + name
}

// otherTraffic says what else came from the receiver's host.
func otherTraffic(c *Case) string {
	contact := c.At.Contacts[c.Pair.Reverse()]
	switch {
	case c.HostAlive().Holds():
		return "other RDMA traffic from that host still gets through"
	case c.ReachableByIP().Holds():
		return byTransport(c, "TCP or ICMP from that host still gets through, but no RDMA does", "other traffic from that host still gets through")
	case c.ARPUnanswered().Holds():
		return "ARP or neighbour discovery for that host goes unanswered too"
	case c.Back().Seen() || c.Peer().Packets > 0:
		return "the capture has nothing from that host since"
	case contact.TCP.Seen() || contact.Echo.Seen():
		return "the capture has earlier TCP or ICMP from that host, and no RDMA"
	case c.At.Neighbors[c.Receiver()].Claimed.Seen():
		return "that host answered ARP or neighbour discovery, and the capture has nothing else from it"
	}
	return "nothing from that host is in the capture"
}

func citeOtherTraffic(c *Case, t *Text) {
	t.cite(c.HostAlive().Witness, "%v is alive, and this gets through", c.Receiver())
	if asked := c.ARPUnanswered(); asked.Holds() {
		t.cite(asked.Witness, "no answer to this either")
	}
}

// citeRefusal cites the refused request and the NAK or Terminate.
func citeRefusal(c *Case, t *Text) {
	if term := c.Terminate(); term != nil {
		citeTerminate(c, term, t)
		return
	}
	nak := c.Anomalies().FatalNAK
	for _, s := range []record.Sample{nak.Start, nak.Request} {
		if traits := s.Traits(); traits.Verb != record.Send && traits.Starts {
			t.citeSample(s, "%s at %#x, R_Key %#x", inBytes(s.Length), s.Address, s.Key)
		}
	}
	t.citeSample(nak.Request, "%s of payload", inBytes(nak.Request.Payload))
	t.citeSample(nak.NAK, "syndrome %#x; both QPs go to the error state", uint8(nak.NAK.Syndrome))
	if !nak.Request.Seen() {
		t.note("the refused request is not in the capture")
	}
}

// checkWay advises on the path from one host to another.
func checkWay(c *Case, from, to packet.Addr, t *Text) {
	if c.InfiniBand() {
		t.next("trace the way from %v to %v with `ibtracert`, and check its ports with `ibqueryerrors`", from, to)
	} else {
		t.next("check the way from %v to %v: links, routes, firewalls on %s, and the switches' drop counters", from, to, port(c))
	}
}

// inClass gives the option, such as ping's -Q, by which a probe travels in the QP's traffic class and not in DSCP 0.
func inClass(c *Case, option string) string {
	if dscp := c.Wire().DSCP(); dscp != 0 {
		return fmt.Sprintf(" %s%d", option, dscp<<2)
	}
	return ""
}
