package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// tcpTimeout is Linux's shortest resend timer. A shorter hiccup is TCP's everyday flow control and probing.
const tcpTimeout = 200 * time.Millisecond

// streamLoss reports the resends that TCP got through. After a failure the open recovery is part of that failure.
func streamLoss(q *streamSender, failed bool) *Finding {
	lost := q.trouble.Lost
	if open := q.trouble.Open; open != nil && !failed && open.Rounds > 0 && open.Signal.Seen() {
		lost.Add(open)
	}
	if lost.Count == 0 {
		return needlessResends(q)
	}
	cost := fmt.Sprintf("%s: TCP resent %s, %s lost", times(lost.Count), words.Count(q.Trouble.Resent, "segment"), lasted(lost.Cost))
	f := q.finding(PacketLoss, Warning, "packets from %v to %v went missing %s", q.sender(), q.receiver(), cost)
	f.variant, f.Cost, f.Occurrences = "iWARP", lost.Cost, lost.Count
	r := lost.Worst
	f.citeEvent(r.Original, "first attempt")
	f.citeEvent(r.Signal, "shows that something is missing")
	f.citeEvent(r.LastResend, "sent again, %s later", lasted(time.Duration(r.LastResend.Time-r.Start)))
	f.citeEvent(r.Answer, "acknowledged")
	if lost.Signalled == 0 {
		f.Headline = fmt.Sprintf("%v got no acknowledgement from %v until its timer ran out, %s", q.sender(), q.receiver(), cost)
		if lost.Cost < tcpTimeout {
			f.Severity = Note
			f.likely().note("TCP probes like this for an acknowledgement that is merely delayed, too")
		}
	} else if lost.TimedOut > 0 {
		f.note("%s of that was spent waiting for TCP's timer", lasted(lost.TimedOut))
	}
	return adviseOnTCPLoss(f)
}

func adviseOnTCPLoss(f *Finding) *Finding {
	return f.next("find the port that drops: `ethtool -S INTERFACE | grep -E 'discard|drop|crc'` on both hosts, then the switches' queue counters")
}

// needlessResends covers resends whose first copy had arrived: the acknowledgement was late, or lost.
func needlessResends(q *streamSender) *Finding {
	t := &q.trouble.Needless
	if t.Count == 0 || t.Worst.Cost() < tcpTimeout {
		return nil
	}
	f := q.finding(PacketLoss, Warning, "acknowledgements from %v did not reach %v in time, %s: %s lost",
		q.receiver(), q.sender(), times(t.Count), lasted(t.Cost))
	f.variant, f.Cost, f.Occurrences = "iWARP", t.Cost, t.Count
	f.citeEvent(t.Worst.Original, "first attempt")
	f.citeEvent(t.Worst.Resend, "sent again, though the first copy arrived")
	f.citeEvent(t.Worst.Answer, "acknowledged")
	return adviseOnTCPLoss(f.likely().note("a receiver that was held up for that long looks the same"))
}

func windowStaysShut(q *streamSender) *Finding {
	w := &q.trouble.Shut.Open
	wait := q.waitedSince(w.First.Moment)
	if !w.First.Seen() || wait < stuckFor {
		return nil
	}
	f := q.finding(ReceiverNotReady, Error, "%v stopped taking data from %v: its TCP window has been shut for %s", q.receiver(), q.sender(), lasted(wait))
	f.variant, f.Cost, f.Symptom = "window", wait, "the sender's work never completes, and there is no error"
	f.citeEvent(w.First, "the window shuts")
	f.citeEvent(w.Last, "still shut, %s later", lasted(w.Length()))
	if f.citeClose(q.View, w.First.Moment); w.Length() < tcpTimeout {
		f.likely().note("no later packet confirms it, so the capture may have missed the one that opened the window")
	}
	return q.adviseOnWindow(f)
}

func windowWasShut(q *streamSender) *Finding {
	shut := &q.trouble.Shut
	if shut.Worst.Length() < tcpTimeout {
		return nil
	}
	f := q.finding(ReceiverNotReady, Warning, "%v held up %v with a shut TCP window %s, for %s in all",
		q.receiver(), q.sender(), times(shut.Count), lasted(shut.Cost))
	f.variant, f.Cost, f.Occurrences = "window", shut.Cost, shut.Count
	f.citeEvent(shut.Worst.First, "the window shuts")
	f.citeEvent(shut.Worst.Reopened, "open again, %s later", lasted(shut.Worst.Length()))
	return q.adviseOnWindow(f)
}

func (q *streamSender) adviseOnWindow(f *Finding) *Finding {
	f.note("some adapters hold a SEND until a receive is posted, and then stop reading; a host that is short of CPU does the same")
	return f.next("on %v, check that receives are posted and completions polled, and that the application is running", q.receiver())
}

func streamMarks(q *streamSender) *Finding {
	marked := q.Trouble.Marked
	if marked.Count == 0 {
		return nil
	}
	f := q.finding(Congestion, Note, "the path from %v to %v is congested: %s marked", q.sender(), q.receiver(), words.Count(marked.Count, "packet"))
	f.variant, f.Occurrences = "iWARP", int(marked.Count)
	f.citeFrame(marked.First, "marked packet", "a switch has set congestion experienced")
	return f.note("TCP slows down in answer, which is congestion control at work")
}

func streamReordering(q *streamSender) *Finding {
	late := q.Trouble.Late
	if late.Count == 0 || q.Trouble.Resent > 0 {
		return nil
	}
	f := q.finding(Reordering, Note, "%s from %v came out of order, at no cost", words.Count(late.Count, "segment"), q.sender())
	f.variant, f.Occurrences = "iWARP", int(late.Count)
	f.citeFrame(late.First, "TCP data", "comes after a later one, and is not resent")
	return f.note("per-packet balancing does this, and so does a sniffer or mirror with several queues")
}
