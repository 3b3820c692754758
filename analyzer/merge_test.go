package analyzer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

const resendWait = 67 * time.Millisecond

// twoHosts is a wire between two hosts, with one connection that has worked.
type twoHosts struct {
	*dialogue.Wire
	a, b           *dialogue.Host
	client, server *dialogue.QP
	// edit, if set, changes the captures of a and b.
	edit func(atA, atB recording) (recording, recording)
}

func newTwoHosts(fabric dialogue.Fabric) *twoHosts {
	w := &twoHosts{Wire: dialogue.New(fabric)}
	w.a, w.b = w.Host(1), w.Host(2)
	w.client, w.server = w.Pair(w.a, w.b)
	w.client.Connect()
	w.client.Exchange(5)
	return w
}

// retry sends a request five more times, and lets each copy and the first meet the same fate.
func (w *twoHosts) retry(first *dialogue.Packet, fate func(*dialogue.Packet)) {
	fate(first)
	for range 5 {
		w.Wait(resendWait)
		fate(w.Again(first))
	}
}

// goOn shows that both captures still run, by traffic with a third host.
func (w *twoHosts) goOn() {
	w.Wait(resendWait)
	w.a.Pong(w.Host(3))
	w.b.Pong(w.Host(3))
}

func (w *twoHosts) recordings() (atA, atB recording) {
	atA, atB = w.At(w.a), w.At(w.b)
	if w.edit != nil {
		atA, atB = w.edit(atA, atB)
	}
	return atA, atB.skewed(3*time.Hour, 0)
}

func vanish(p *dialogue.Packet) { p.Lose() }
func arrive(*dialogue.Packet)   {}

// rewriteAtB changes what b's capture has of a's IPv4 packets, by the offset in the frame.
func rewriteAtB(matches func(capture.Frame) bool, offset int, change func(byte) byte) func(atA, atB recording) (recording, recording) {
	const lastSourceByte = 29
	return func(atA, atB recording) (recording, recording) {
		for _, frame := range atB {
			if frame.Data[lastSourceByte] == 1 && matches(frame) {
				frame.Data[offset] = change(frame.Data[offset])
			}
		}
		return atA, atB
	}
}

func findingText(f analyzer.Finding) string {
	return fmt.Sprint(f.Confidence, f.Headline, f.Notes, f.Candidates, f.Evidence, f.Next)
}

func TestTwoEndsExplain(t *testing.T) {
	const tosOffset, payloadOffset, markedSize = 15, 60, 200
	marked := func(f capture.Frame) bool { return len(f.Data) == 58+markedSize }
	flip := func(b byte) byte { return b ^ 1 }
	beside := func(w *twoHosts, prepare func(other *dialogue.QP)) {
		other, _ := w.Pair(w.a, w.b)
		prepare(other)
		other.Connect()
		w.retry(w.client.Send(64), func(p *dialogue.Packet) { p.Lose(); other.Exchange(1) })
		w.goOn()
	}
	for _, test := range []struct {
		name string
		play func(*twoHosts)
		// want is the worst finding, or "" for none; says must be in its text.
		want, says string
	}{
		{"healthy", func(w *twoHosts) { w.client.Disconnect() }, "", ""},
		{"requests vanish", func(w *twoHosts) { w.retry(w.client.Send(64), vanish); w.goOn() },
			"error path-blocked", "packets from 192.0.2.1 do not reach 192.0.2.2"},
		{"the server's requests vanish", func(w *twoHosts) { w.retry(w.server.Send(64), vanish); w.goOn() },
			"error path-blocked", "packets from 192.0.2.2 do not reach 192.0.2.1"},
		{"answers vanish", func(w *twoHosts) { w.retry(w.client.Send(64), func(p *dialogue.Packet) { w.server.Ack(p).Lose() }) },
			"error path-blocked", "answers of 192.0.2.2 do not reach 192.0.2.1, though"},
		{"the link dies", func(w *twoHosts) {
			back := w.server.Send(64).Lose()
			w.retry(w.client.Send(64), func(p *dialogue.Packet) { p.Lose(); w.Again(back).Lose() })
			w.goOn()
		}, "error path-blocked", "both directions"},
		{"the far capture ends first", func(w *twoHosts) { w.retry(w.client.Send(64), vanish) },
			"error no-response", "says nothing about whether"},
		{"the far capture starts too late", func(w *twoHosts) {
			w.retry(w.client.Send(64), vanish)
			w.Wait(time.Second)
			before := len(w.At(w.b))
			other, _ := w.Pair(w.a, w.b)
			other.Connect()
			other.Exchange(5)
			w.edit = func(atA, atB recording) (recording, recording) { return atA, atB[before:] }
		}, "error no-response", "after the last retry"},
		{"the far capture is blind to that direction", func(w *twoHosts) {
			w.retry(w.client.Send(64), arrive)
			w.goOn()
			w.edit = func(atA, atB recording) (recording, recording) {
				return atA, slices.DeleteFunc(atB, func(f capture.Frame) bool { return f.Data[29] == 1 })
			}
		}, "error no-response", "shows no RDMA from 192.0.2.1"},
		{"the near capture ends first", func(w *twoHosts) {
			before := len(w.At(w.a))
			w.Wait(time.Second)
			w.server.NAK(w.client.Write(64), bth.NAKRemoteAccess)
			w.edit = func(atA, atB recording) (recording, recording) { return atA[:before], atB }
		}, "error remote-access-error", ""},
		{"one source port is dead", func(w *twoHosts) { beside(w, func(*dialogue.QP) {}) },
			"error ecmp-path-dead", "UDP source port 49153"},
		{"the port that works is the same", func(w *twoHosts) { beside(w, func(q *dialogue.QP) { q.SrcPort = w.client.SrcPort }) },
			"error path-blocked", "the same UDP port"},
		{"the port that works has another DSCP", func(w *twoHosts) {
			beside(w, func(q *dialogue.QP) { q.TrafficClass, q.Peer.TrafficClass = 26<<2, 26<<2 })
		}, "error path-blocked", "DSCP 26"},
		{"requests arrive and are ignored", func(w *twoHosts) { w.retry(w.client.Send(64), arrive) },
			"error peer-qp-silent", "has stopped answering"},
		{"large requests arrive and are ignored", func(w *twoHosts) { w.client.MTU = 4096; w.retry(w.client.Send(4096), arrive) },
			"error peer-qp-silent", "own port drops"},
		{"requests are ignored for a while", func(w *twoHosts) { w.server.Ack(w.Repeat(w.client.Send(64), 3, resendWait)) },
			"warning peer-qp-silent", "were ignored for"},
		{"requests are lost for a while", func(w *twoHosts) {
			first := w.client.Send(64)
			w.retry(first, vanish)
			w.server.Ack(w.Repeat(first, 1, resendWait))
		}, "warning packet-loss", "6 packets of this connection left 192.0.2.1"},
		{"answers are lost for a while", func(w *twoHosts) {
			first := w.client.Send(64)
			w.retry(first, func(p *dialogue.Packet) { w.server.Ack(p).Lose() })
			w.server.Ack(w.Repeat(first, 1, resendWait))
		}, "warning packet-loss", "left 192.0.2.2"},
		{"the path damages every copy", func(w *twoHosts) {
			w.retry(w.client.Send(markedSize), arrive)
			w.edit = rewriteAtB(marked, payloadOffset, flip)
		}, "error icrc-error", "intact"},
		{"the far mirror damages what it copies", func(w *twoHosts) {
			w.server.Ack(w.client.Send(markedSize))
			w.retry(w.client.Send(markedSize), arrive)
			w.edit = rewriteAtB(marked, payloadOffset, flip)
		}, "error peer-qp-silent", ""},
		{"the path damages one packet", func(w *twoHosts) {
			w.server.Ack(w.Repeat(w.client.Send(markedSize), 1, resendWait))
			copies := 0
			w.edit = rewriteAtB(func(f capture.Frame) bool {
				if marked(f) {
					copies++
				}
				return marked(f) && copies == 1
			}, payloadOffset, flip)
		}, "warning icrc-error", "corrupted on the way once"},
		{"only large packets vanish, from the first", func(w *twoHosts) {
			w.client, w.server = w.Pair(w.a, w.Host(4))
			w.b, w.client.MTU = w.Host(4), 4096
			w.client.Connect()
			w.retry(w.client.Send(4096), vanish)
			w.Wait(resendWait)
			w.client.DREQ()
			w.goOn()
		}, "error mtu-black-hole", "4,140 bytes"},
		{"small packets vanish too", func(w *twoHosts) {
			w.client.MTU = 4096
			w.server.Ack(w.client.Send(4096))
			w.retry(w.client.Send(4096), vanish)
			w.goOn()
		}, "error path-blocked", ""},
		{"a packet is overtaken", func(w *twoHosts) {
			first := w.client.Send(3000)
			first.Delay = time.Millisecond
			w.server.NAK(first, bth.NAKSequence)
			w.server.Ack(w.client.GoBack(first))
			w.Wait(2 * time.Millisecond)
			w.client.Exchange(1)
		}, "warning reordering", "arrives after all"},
		{"a packet is lost", func(w *twoHosts) {
			first := w.client.Send(3000).Lose()
			w.server.NAK(first, bth.NAKSequence)
			w.server.Ack(w.client.GoBack(first))
		}, "warning packet-loss", "never reaches"},
		{"REQs vanish", func(w *twoHosts) {
			other, _ := w.Pair(w.a, w.b)
			w.retry(other.REQ(), vanish)
			w.goOn()
		}, "error path-blocked", "connection requests from 192.0.2.1"},
		{"REQs arrive and are ignored", func(w *twoHosts) {
			other, _ := w.Pair(w.a, w.b)
			w.retry(other.REQ(), arrive)
		}, "error connect-unanswered", "draws no answer"},
		{"the path rewrites the DSCP", func(w *twoHosts) {
			w.edit = rewriteAtB(func(capture.Frame) bool { return true }, tosOffset, func(byte) byte { return 8 << 2 })
		}, "note traffic-class-mismatch", "rewrites DSCP 0 to 8"},
		{"the path marks congestion", func(w *twoHosts) {
			w.server.Ack(w.client.Send(markedSize))
			w.edit = rewriteAtB(marked, tosOffset, func(b byte) byte { return b | 3 })
		}, "note congestion", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newTwoHosts(dialogue.RoCEv2)
			test.play(w)
			atA, atB := w.recordings()
			for _, r := range []*analyzer.Report{analyzeTogether(t, atA, atB), analyzeTogether(t, atB, atA)} {
				var got, text string
				if len(r.Findings) > 0 {
					f := r.Findings[0]
					got, text = fmt.Sprint(f.Severity, " ", f.Check), findingText(f)
				}
				if got != test.want || !strings.Contains(text, test.says) || len(faultList(r)) > 1 || strings.Contains(text, "%!") {
					t.Fatalf("got %q of %v, want %q saying %q\n%s\n%v", got, faultList(r), test.want, test.says, text, r.Relations)
				}
			}
		})
	}
}

func TestTwoEndsTellALostRequestFromAFullBacklog(t *testing.T) {
	for _, test := range []struct {
		fate    func(*dialogue.Packet)
		says    string
		backlog bool
	}{
		{vanish, "the REQ was lost", false},
		{arrive, "the REQ or its answer was lost", true},
	} {
		w := newTwoHosts(dialogue.RoCEv2)
		client, server := w.Pair(w.a, w.b)
		first := client.REQ()
		test.fate(first)
		w.Wait(5 * time.Second)
		w.Again(first)
		server.REP()
		client.RTU()
		client.Exchange(5)
		atA, atB := w.recordings()
		r := analyzeTogether(t, atA, atB)
		if len(r.Findings) != 1 {
			t.Fatalf("got %v, want one finding", faultList(r))
		}
		if text := findingText(r.Findings[0]); !strings.Contains(text, test.says) || strings.Contains(text, "backlog") != test.backlog {
			t.Errorf("want %q, and the backlog named: %t; got %s", test.says, test.backlog, text)
		}
	}
}

func TestTwoEndsOnEveryFabric(t *testing.T) {
	for _, fabric := range dialogue.Fabrics {
		w := newTwoHosts(fabric)
		other, _ := w.Pair(w.b, w.Host(3))
		w.retry(w.client.Send(64), vanish)
		w.Wait(resendWait)
		other.Exchange(1)
		atA, atB := w.recordings()
		r := analyzeTogether(t, atB, atA)
		if got := faultList(r); !slices.Equal(got, []string{"error path-blocked"}) || len(r.Connections) != 2 {
			t.Fatalf("%v: %v on %d connections", fabric, got, len(r.Connections))
		}
		if f := r.Findings[0]; f.Filter(0) == "" || f.Filter(1) == "" || f.Time.Sub(dialogue.Start).Round(time.Second) != 3*time.Hour {
			t.Errorf("%v: evidence %v at %v", fabric, f.Evidence, f.Time)
		}
	}
}

func TestViewsThatPairDifferently(t *testing.T) {
	const pairs = 4
	w := &twoHosts{Wire: dialogue.New(dialogue.RoCEv2)}
	w.a, w.b = w.Host(1), w.Host(2)
	var clients []*dialogue.QP
	for range pairs {
		client, server := w.Pair(w.a, w.b)
		client.PSN, client.SrcPort, server.SrcPort = 0, 0xC000, 0xC000
		client.Connect()
		clients = append(clients, client)
	}
	handshakes := len(w.At(w.b))
	for range 3 {
		var sends []*dialogue.Packet
		for _, client := range clients {
			sends = append(sends, client.Send(64))
		}
		for i := pairs - 1; i >= 0; i-- { // so that pairing in order guesses wrong
			clients[i].Peer.Ack(sends[i])
		}
	}
	w.edit = func(atA, atB recording) (recording, recording) { return atA, atB[handshakes:] }
	atA, atB := w.recordings()
	r := analyzeTogether(t, atB, atA)
	if len(r.Connections) != pairs || len(r.Findings) != 0 {
		t.Fatalf("%d connections, findings %v", len(r.Connections), r.Findings)
	}
	for i, c := range r.Connections {
		if c.Pairing != analyzer.PairingHandshake || c.Client.QP != uint32(clients[i].Number) || c.Server.QP != uint32(clients[i].Peer.Number) || c.Packets != 9 {
			t.Errorf("connection %+v", c)
		}
	}
}

func TestReusedQPsStayApart(t *testing.T) {
	const lives = 20
	w := &twoHosts{Wire: dialogue.New(dialogue.RoCEv2)}
	w.a, w.b = w.Host(1), w.Host(2)
	for range lives {
		client, server := w.Pair(w.a, w.b)
		client.Number, server.Number = 0x11, 0x12
		client.Connect()
		client.Exchange(1)
		client.Disconnect()
	}
	atA, atB := w.recordings()
	r := analyzeTogether(t, atA, atB)
	if len(r.Connections) != lives || len(r.Findings) != 0 {
		t.Fatalf("%d connections, findings %v", len(r.Connections), r.Findings)
	}
	for _, c := range r.Connections {
		if captures := c.Detail().Captures; len(captures) != 2 || c.End.Sub(c.Start) > 7*dialogue.Step {
			t.Errorf("connection %d is in %v, and lasts %v", c.ID, captures, c.End.Sub(c.Start))
		}
	}
}

func TestReplayOfTwoEnds(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.server.Ack(w.Repeat(w.client.Send(64).Lose(), 1, resendWait))
	atA, atB := w.recordings()
	r := analyzeTogether(t, atB, atA)
	var shown []analyzer.Event
	visited := 0
	err := r.Replay(t.Context(), []int{1}, func(e *analyzer.Event, _ *capture.Frame) bool {
		if visited++; !e.Echo {
			shown = append(shown, *e)
		}
		return true
	})
	if err != nil || visited != len(atA)+len(atB) || len(shown) != len(w.Packets) {
		t.Fatalf("%d frames, %d of them shown, error %v", visited, len(shown), err)
	}
	slices.SortFunc(shown, func(a, b analyzer.Event) int { return a.Time.Compare(b.Time) })
	for i, e := range shown {
		p := w.Packets[i]
		if e.FromClient != (p.From == w.a) || e.FromClient != (e.Capture == 1) || (e.Marks&analyzer.MarkLost != 0) != p.Lost {
			t.Errorf("packet %d: %+v", i, e)
		}
	}
	if !slices.ContainsFunc(r.Connections[0].Retained(), func(e analyzer.Event) bool { return e.Marks&analyzer.MarkLost != 0 }) {
		t.Error("no retained packet is marked as lost")
	}
}
