package analyzer_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	iw "github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

// tcpPair is a wire with a stream on it, between client c and server s.
type tcpPair struct {
	iw.Wire
	c, s *iw.End
}

// dial replaces the stream with a new one to a port.
func (p *tcpPair) dial(port int) {
	p.c, p.s = p.Stream(fmt.Sprintf("192.0.2.1:%d", 40000+len(p.AtClient())), fmt.Sprintf("192.0.2.2:%d", port))
}

// up establishes the stream, and has one SEND go through.
func (p *tcpPair) up() {
	p.c.Establish(iw.MPA{IRD: 4, ORD: 4}, iw.MPA{IRD: 4, ORD: 4})
	p.c.Send(make([]byte, 64))
	p.s.Ack()
}

// backOff resends a packet as TCP does, and has the receiver react each time.
func (p *tcpPair) backOff(from *iw.End, first *iw.Packet, rounds int, react ...func() *iw.Packet) {
	for round := range rounds {
		p.Wait(200 * time.Millisecond << round)
		from.Resend(first)
		for _, f := range react {
			f()
		}
	}
}

// idle lets the capture go on, with only a stranger's packet at the end.
func (p *tcpPair) idle(d time.Duration) {
	p.Wait(d)
	stranger, _ := p.Stream("192.0.2.8:50000", "192.0.2.9:22")
	stranger.Ack()
}

// streamCase is a dialogue, and what the client's capture of it must yield.
type streamCase struct {
	name string
	port int // 7471 if 0
	play func(*tcpPair)
	// want lists the verdicts, then the findings: "failed: error no-listener".
	want string
	// says must be in the first finding's text.
	says     string
	atServer bool
}

func analyzeTCP(frames []capture.Frame, opts analyzer.Options) *analyzer.Report {
	a := analyzer.New(opts)
	for _, f := range frames {
		a.Add(f)
	}
	return a.Report()
}

func streamOutcome(r *analyzer.Report) string {
	var verdicts, findings []string
	for _, c := range r.Connections {
		verdicts = append(verdicts, string(c.Verdict))
	}
	for _, f := range r.Findings {
		findings = append(findings, string(f.Severity)+" "+f.Check)
	}
	return strings.TrimSuffix(strings.Join(verdicts, " ")+": "+strings.Join(findings, ", "), ": ")
}

var infinibandAdvice = regexp.MustCompile(`\b(PSN|RNR|NAK|ICRC|GID|LID|P_Key|REQ|DREQ|CNP|4791|retry count|RETRY_EXC|ibqueryerrors|mlnx_qos)|%!`)

func checkStreamFindings(t *testing.T, r *analyzer.Report, want, says string) {
	t.Helper()
	text := fmt.Sprintf("%+v", r.Findings)
	if got := streamOutcome(r); got != want {
		t.Fatalf("got %q, want %q\n%s", got, want, text)
	}
	if says != "" && !strings.Contains(fmt.Sprintf("%+v", r.Findings[0]), says) {
		t.Errorf("%q is not in %+v", says, r.Findings[0])
	}
	if advice := infinibandAdvice.FindString(text); advice != "" {
		t.Errorf("%q has no place on iWARP: %s", advice, text)
	}
	for _, f := range r.Findings {
		if f.Severity != analyzer.SeverityNote && (len(f.Evidence) == 0 || len(f.Next) == 0) {
			t.Errorf("no evidence, or no next step: %+v", f)
		}
	}
}

func (tt *streamCase) record() *tcpPair {
	p := new(tcpPair)
	p.dial(cmp.Or(tt.port, 7471))
	tt.play(p)
	return p
}

func runStreamCases(t *testing.T, cases []streamCase) {
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			p := tt.record()
			frames := p.AtClient()
			if tt.atServer {
				frames = p.AtServer()
			}
			checkStreamFindings(t, analyzeTCP(frames, analyzer.Options{}), tt.want, tt.says)
		})
	}
}

const notOurs = ": note no-rdma-traffic"

func TestIWARPSetup(t *testing.T) {
	refuse := func(p *tcpPair) { p.c.SYN(); p.s.Abort() }
	reject := func(p *tcpPair, request, reason []byte) {
		p.c.Establish(iw.MPA{Private: request}, iw.MPA{Flags: iw.Reject, Private: reason})
		p.s.Close()
	}
	ask := func(p *tcpPair) { p.c.Connect(); p.c.Bytes(iw.MPA{}.Request()); p.s.Ack() }
	peerToPeer := func(ready uint16) iw.MPA { return iw.MPA{IRD: iw.PeerToPeer | 1, ORD: ready | 1} }
	nvmeQueue := func(id, size byte) []byte { return []byte{0, 0, id, 0, size, 0, size - 1, 0} }
	runStreamCases(t, []streamCase{
		{name: "healthy, on any port", port: 9999, play: func(p *tcpPair) { p.up(); p.c.Close() }, want: "healthy"},
		{name: "refused", play: refuse, want: "failed: error no-listener", says: "plain TCP would look the same"},
		{name: "refused on another port", port: 8080, play: refuse, want: notOurs},
		{name: "refused on a port that later speaks MPA", port: 8080, play: func(p *tcpPair) { refuse(p); p.dial(8080); p.up() },
			want: "degraded healthy: warning no-listener", says: "a later attempt was accepted"},
		{name: "NVMe over plain TCP", port: 4420, play: func(p *tcpPair) {
			p.backOff(p.c, p.c.Losing(p.c.SYN), 1)
			p.s.SYN()
			p.c.Bytes(make([]byte, 128))
			p.s.Abort()
		}, want: notOurs},
		{name: "a port scan", play: func(p *tcpPair) { p.c.SYN(); p.s.SYN(); p.c.Reset() }, want: notOurs},
		{name: "SYNs unanswered", play: func(p *tcpPair) { p.backOff(p.c, p.c.SYN(), 3) }, want: "stalled: error connect-unanswered", says: "sent 4 times"},
		{name: "one SYN as the capture ends", play: func(p *tcpPair) { p.c.SYN() }, want: notOurs},
		{name: "SYN-ACKs lost", atServer: true, play: func(p *tcpPair) {
			syn := p.c.SYN()
			p.s.Lose(true)
			answer := p.s.SYN()
			p.backOff(p.c, syn, 2, func() *iw.Packet { return p.s.Resend(answer) })
		}, want: "stalled: error handshake-incomplete", says: "did not hear"},
		{name: "a SYN lost once", play: func(p *tcpPair) {
			p.backOff(p.c, p.c.Losing(p.c.SYN), 1)
			p.s.SYN()
			p.c.Bytes(iw.MPA{}.Request())
			p.s.Bytes(iw.MPA{}.Reply())
		}, want: "degraded: warning handshake-retried"},

		{name: "NVMe's reason", port: 4420, play: func(p *tcpPair) { reject(p, nvmeQueue(1, 128), []byte{0, 0, 5, 0}) },
			want: "failed: error connect-rejected", says: "NVMe target: invalid host receive queue size (asked for 128)"},
		{name: "negotiation", port: 4420, play: func(p *tcpPair) {
			reject(p, nvmeQueue(1, 128), []byte{0, 0, 5, 0})
			p.dial(4420)
			p.c.Establish(iw.MPA{Private: nvmeQueue(1, 32)}, iw.MPA{})
		}, want: "healthy healthy: note connect-rejected"},
		{name: "another queue repairs nothing", port: 4420, play: func(p *tcpPair) {
			reject(p, nvmeQueue(1, 128), []byte{0, 0, 6, 0})
			p.dial(4420)
			p.c.Establish(iw.MPA{Private: nvmeQueue(0, 32)}, iw.MPA{})
		}, want: "failed healthy: error connect-rejected"},
		{name: "markers refused", play: func(p *tcpPair) { p.c.Establish(iw.MPA{Flags: iw.Markers}, iw.MPA{Flags: iw.Reject}) },
			want: "failed: error connect-rejected", says: "does not support MPA markers"},
		{name: "closed without a reply", play: func(p *tcpPair) { ask(p); p.s.Close() }, want: "failed: error connect-rejected", says: "without an MPA reply"},
		{name: "a web server", play: func(p *tcpPair) { ask(p); p.s.Bytes([]byte("HTTP/1.1 400 Bad Request\r\n\r\n")); p.s.Close() },
			want: "failed: error no-listener", says: "does not speak iWARP"},

		{name: "never accepted", play: func(p *tcpPair) { ask(p); p.Wait(10 * time.Second); p.c.Close() },
			want: "failed: error accept-delayed", says: "RDMA_CM_EVENT_UNREACHABLE"},
		{name: "not accepted yet", play: func(p *tcpPair) { ask(p); p.idle(3 * time.Second) }, want: "stalled: error accept-delayed"},
		{name: "the capture ends first", play: ask, want: "unknown"},
		{name: "accepted late", play: func(p *tcpPair) { ask(p); p.Wait(2 * time.Second); p.s.Bytes(iw.MPA{}.Reply()) }, want: "degraded: warning accept-delayed"},
		{name: "the request is dropped", play: func(p *tcpPair) {
			p.c.Connect()
			p.c.Lose(true)
			p.backOff(p.c, p.c.Bytes(iw.MPA{}.Request()), 4)
		}, want: "stalled: error connect-unanswered", says: "MPA request"},
		{name: "the reply is dropped", atServer: true, play: func(p *tcpPair) {
			ask(p)
			p.s.Lose(true)
			p.backOff(p.s, p.s.Bytes(iw.MPA{}.Reply()), 4)
		}, want: "stalled: error handshake-incomplete", says: "MPA reply"},

		{name: "no ready signal in common", play: func(p *tcpPair) { p.c.Establish(peerToPeer(iw.ReadyRead), peerToPeer(iw.ReadyWrite)); p.c.Close() },
			want: "failed: error connect-rejected", says: "the client offers READ, and the server wants WRITE"},
		{name: "siw says so in a Terminate", play: func(p *tcpPair) {
			p.c.Establish(peerToPeer(iw.ReadyRead), peerToPeer(iw.ReadyWrite))
			p.c.FPDU(iw.SiwTerminate(2, 0, 7, nil))
		}, want: "failed: error iwarp-terminate", says: "192.0.2.2: no ready-to-receive signal in common"},
		{name: "the agreed signal", play: func(p *tcpPair) {
			p.c.Establish(peerToPeer(iw.ReadyRead|iw.ReadyWrite), peerToPeer(iw.ReadyWrite))
			p.c.FPDU(iw.Write(0, 0, nil))
			p.s.Ack()
			p.c.Close()
		}, want: "healthy"},
		{name: "another signal", play: func(p *tcpPair) { p.c.Establish(peerToPeer(iw.ReadyWrite), peerToPeer(iw.ReadyWrite)); p.c.Send(nil) },
			want: "healthy: note risky-parameters", says: "first message is a SEND"},
		{name: "the server's ORD is too high", play: func(p *tcpPair) { p.c.Establish(iw.MPA{IRD: 1}, iw.MPA{ORD: 8}) },
			want: "healthy: note risky-parameters", says: "may issue 8 READs"},
		{name: "falling back to revision 1", play: func(p *tcpPair) { p.c.Establish(iw.MPA{ORD: 8}, iw.MPA{Revision1: true}) }, want: "healthy"},
		{name: "unused", play: func(p *tcpPair) { p.c.Establish(iw.MPA{}, iw.MPA{}); p.idle(2 * time.Second) }, want: "healthy: note connection-unused"},
	})
}

func TestIWARPPortOption(t *testing.T) {
	p := (&streamCase{port: 8080, play: func(p *tcpPair) { p.c.SYN(); p.s.Abort() }}).record()
	checkStreamFindings(t, analyzeTCP(p.AtClient(), analyzer.Options{IWARPPorts: []uint16{8080}}), "failed: error no-listener", "port 8080")
}

func TestIWARPPortsAreReused(t *testing.T) {
	var p tcpPair
	for range 3 {
		p.c, p.s = p.Stream("[2001:db8::1]:40000", "[2001:db8::2]:7471")
		p.c.SYN()
		p.s.Abort()
		p.c, p.s = p.Stream("[2001:db8::1]:40000", "[2001:db8::2]:7471")
		p.up()
	}
	checkStreamFindings(t, analyzeTCP(p.AtClient(), analyzer.Options{}), "degraded healthy degraded healthy degraded healthy: warning no-listener", "")
}

func TestIWARPOutlivesAFloodOfOtherTCP(t *testing.T) {
	p := (&streamCase{play: func(p *tcpPair) {
		p.c.SYN()
		p.s.Abort()
		for i := range 9000 {
			c, _ := p.Stream(fmt.Sprintf("192.0.2.7:%d", 10000+i), "192.0.2.9:80")
			c.SYN()
		}
	}}).record()
	r := analyzeTCP(p.AtClient(), analyzer.Options{})
	checkStreamFindings(t, r, "failed: error no-listener", "")
	if got := r.Captures[0].RDMAPackets; got != 2 {
		t.Errorf("%d RDMA packets", got)
	}
}

func TestIWARPStreamsAreBounded(t *testing.T) {
	p := (&streamCase{play: func(p *tcpPair) {
		for range 12 {
			p.dial(7471)
			p.up()
			p.c.FPDU(iw.ReadRequest(1, 1, 0, 8))
			p.s.Ack()
		}
	}}).record()
	r := analyzeTCP(p.AtClient(), analyzer.Options{MaxConnections: 8})
	want := []analyzer.Eviction{{Table: "open iWARP streams", Limit: 8, Count: 4}}
	if len(r.Connections) != 12 || len(r.Findings) != 0 || !slices.Equal(r.Evictions, want) {
		t.Errorf("%s; evictions %v", streamOutcome(r), r.Evictions)
	}
}

func TestIWARPDetail(t *testing.T) {
	p := (&streamCase{port: 20049, play: func(p *tcpPair) {
		p.c.Establish(iw.MPA{Flags: iw.CRC, IRD: 2, ORD: 16, Private: []byte("\xf6\xab\x0e\x18\x01\x01\x03\x03")}, iw.MPA{Flags: iw.Markers, IRD: 8, ORD: 2})
		p.c.FPDU(iw.Unfinished(iw.Write(1, 0, make([]byte, 3000))))
		p.c.FPDU(iw.Write(1, 3000, make([]byte, 1000)))
		p.c.FPDU(iw.ReadRequest(1, 1, 0, 512))
		p.s.FPDU(iw.ReadResponse(make([]byte, 512)))
		p.c.Close()
	}}).record()
	r := analyzeTCP(p.AtClient(), analyzer.Options{})
	checkStreamFindings(t, r, "healthy", "")
	c := &r.Connections[0]
	if c.Service != "RPC-over-RDMA" || c.Fabric != "iWARP" || c.Bytes != 4512 || int(c.Packets) != len(p.AtClient()) {
		t.Errorf("%+v", c)
	}
	detail := fmt.Sprintf("%v", c.Detail())
	for _, want := range []string{
		"{WRITE 1 4000 ", "{READ 1 512 ", "{READ depth client 8 1 false its ORD is 16, and the peer's IRD 8}",
		"{MPA markers client on on false }", "{MPA markers server off off false }", "{MPA CRC server off on false the peer asks",
		"{MPA request inline send size 4096 bytes}", "tcp.dstport == 20049",
	} {
		if !strings.Contains(detail, want) {
			t.Errorf("%q is not in %s", want, detail)
		}
	}
	var ladder []string
	for _, e := range c.Retained() {
		ladder = append(ladder, e.Name)
	}
	want := []string{"SYN", "SYN-ACK", "MPA request", "ACK", "MPA reply", "ACK", "WRITE", "READ request", "READ response", "FIN", "ACK"}
	if got := slices.Compact(ladder); !slices.Equal(got, want) {
		t.Errorf("ladder %q", got)
	}
}
