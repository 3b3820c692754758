package analyzer_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	iw "github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestIWARPAtBothEnds(t *testing.T) {
	data := make([]byte, 100)
	// chat shows that both captures run, and see TCP between the two hosts.
	chat := func(p *tcpPair) {
		p.Wait(time.Second)
		c, s := p.Stream("192.0.2.1:"+strconv.Itoa(50000+len(p.AtClient())), "192.0.2.2:22")
		c.Connect()
		s.Bytes([]byte("SSH-2.0-\r\n"))
		c.Ack()
	}
	cut := func(p *tcpPair) { p.up(); p.c.Lose(true); p.backOff(p.c, p.c.Send(data), 4) }
	for _, tt := range []streamCase{
		{name: "healthy", play: func(p *tcpPair) { p.up(); p.c.Close() }, want: "healthy"},
		{name: "the way there is blocked", play: func(p *tcpPair) { cut(p); chat(p) },
			want: "stalled: error path-blocked", says: "packets from 192.0.2.1 do not reach 192.0.2.2"},
		{name: "the far capture ends too soon", play: cut, want: "stalled: error no-response", says: "says nothing about whether"},
		{name: "the way back is blocked", want: "stalled: error path-blocked", says: "answers of 192.0.2.2 do not reach", play: func(p *tcpPair) {
			p.up()
			p.s.Lose(true)
			first := p.c.Send(data)
			p.s.Ack()
			p.backOff(p.c, first, 4, p.s.Ack)
		}},
		{name: "they arrive, and are ignored", play: func(p *tcpPair) { p.up(); p.backOff(p.c, p.c.Send(data), 4) },
			want: "stalled: error peer-qp-silent", says: "whose TCP does not acknowledge"},
		{name: "only small packets arrive", want: "stalled: error mtu-black-hole", play: func(p *tcpPair) {
			p.up()
			p.c.Lose(true)
			p.backOff(p.c, p.c.Send(make([]byte, 1400)), 4)
			p.c.Lose(false)
			p.c.Ack()
			chat(p)
		}},
		{name: "SYNs are dropped", play: func(p *tcpPair) { chat(p); p.c.Lose(true); p.backOff(p.c, p.c.SYN(), 3); chat(p) },
			want: "stalled: error path-blocked, note no-rdma-traffic", says: "connection requests from 192.0.2.1 do not reach"},
		{name: "SYNs arrive", play: func(p *tcpPair) { chat(p); p.backOff(p.c, p.c.SYN(), 3) },
			want: "stalled: error connect-unanswered", says: "arrives at 192.0.2.2, and draws no answer"},
		{name: "a Terminate that is lost", want: "failed: error receiver-not-ready", play: func(p *tcpPair) {
			p.up()
			p.c.Send(data)
			p.s.Lose(true)
			p.s.FPDU(iw.Terminate(1, 2, 2, iw.Send(2, data)))
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := tt.record()
			client, server := recording(p.AtClient()), recording(p.AtServer()).skewed(37*time.Second, 0)
			checkStreamFindings(t, analyzeTogether(t, client, server), tt.want, tt.says)
			checkStreamFindings(t, analyzeTogether(t, server, client), tt.want, tt.says)
		})
	}
}

// Real TCP merges, splits and delays as no dialogue does.
func TestIWARPRecordingsStayHealthyWithFramesMissing(t *testing.T) {
	for _, name := range []string{"iwarp-ok-nvme/client.pcap", "iwarp-ok-rping/server.pcap", "iwarp-ok-read/client.pcap"} {
		frames := testenv.Frames(t, testenv.Pcap(name))
		for i := range frames {
			for _, kept := range [][]capture.Frame{frames[:i], frames[i:], slices.Concat(frames[:i], frames[i+1:])} {
				if r := analyzeTCP(kept, analyzer.Options{}); len(r.Findings) > 0 && r.Findings[0].Severity != analyzer.SeverityNote {
					t.Fatalf("%s, %d frames around frame %d: %+v", name, len(kept), i+1, r.Findings[0])
				}
			}
		}
	}
}

// amongOthers is an iWARP stream with CRCs and a resend, between two others that are not ours.
func amongOthers() *tcpPair {
	return (&streamCase{play: func(p *tcpPair) {
		web, _ := p.Stream("192.0.2.1:50000", "192.0.2.2:80")
		web.Connect()
		p.c.Establish(iw.MPA{Flags: iw.CRC}, iw.MPA{Flags: iw.CRC})
		web.Bytes([]byte("GET / HTTP/1.1\r\n\r\n"))
		p.backOff(p.c, p.c.FPDU(iw.ReadRequest(1, 0x1200, 0, 64)), 1)
		p.s.FPDU(iw.ReadResponse(make([]byte, 64)))
		p.c.Close()
		p.idle(0)
	}}).record()
}

func TestIWARPReplay(t *testing.T) {
	var got []string
	err := analyzeTogether(t, amongOthers().AtClient()).Replay(t.Context(), nil, func(e *analyzer.Event, _ *capture.Frame) bool {
		switch {
		case e.Connection == 0:
			got = append(got, "-")
		case e.Marks&analyzer.MarkResent != 0:
			got = append(got, e.Name+" again")
		case !e.FromClient:
			got = append(got, "<"+e.Name)
		default:
			got = append(got, e.Name)
		}
		return true
	})
	want := []string{
		"-", "-", "-", "SYN", "<SYN-ACK", "ACK", "MPA request", "<ACK", "<MPA reply", "ACK", "-",
		"READ request", "READ request again", "<READ response", "FIN", "<FIN", "ACK", "-",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

// Wireshark checks the filter, and the encoder that all these tests rest on.
func TestIWARPInWireshark(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	name := saveRecordings(t, amongOthers().AtClient())[0]
	c := &readNamed(t, analyzer.Options{}, name).Connections[0]
	out, err := exec.Command(tshark, "-r", name, "-Y", c.Detail().WiresharkFilter, "-O", "iwarp_mpa,iwarp_ddp_rdmap").Output()
	if err != nil {
		t.Fatal(err)
	}
	text := "\n" + string(out)
	if frames := strings.Count(text, "\nFrame "); frames != int(c.Packets) || strings.Count(text, "Good CRC32") != 2 || !strings.Contains(text, "Source STag: 0x00001200") {
		t.Errorf("%d frames of %d:%s", frames, c.Packets, text)
	}
}
