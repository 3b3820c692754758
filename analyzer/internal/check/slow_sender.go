package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Without peers to compare, the sender may only be busy with hosts that the capture does not show.
var slowSender = Check{
	Name: "slow-sender", Group: Slowness, On: evidence.Collective,
	Test: func(c *Case) Claim {
		return claim(evidence.Is(c.Slow != nil), evidence.Proven(c.Slow != nil && c.Slow.Ranks > 0, evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		s := c.Slow
		host := s.Suspects[0]
		t.variant = host.String()
		t.suspect(s.Suspects...)
		citeStretch(t, &s.Example, c.Pair)
		if s.Ranks == 0 {
			t.say("%s at %s: the packets of one message leave %s apart, while ACKs take %s", slowData(c), words.Rate(s.Rate),
				lasted(s.Example.Gap()), lasted(s.RoundTrip))
			t.note("nothing is resent, marked or paused to explain it: %v paces itself, or is busy with hosts that the capture does not show", host)
		} else {
			t.say("%s at %s, where the rest of a job of %d hosts reaches %s", slowData(c), words.Rate(s.Rate), s.Ranks, words.Rate(s.Usual))
			citeStretch(t, &s.Contrast, s.ContrastPair)
			t.note("at the others' rate, the job would take up to %s less time", words.Percent(s.Lost, s.Span))
			t.next("on %v, compare with another host: the link's rate (`ibstat`, `ethtool`) and the adapter's PCIe width and speed (LnkSta in `sudo lspci -vv`)", host)
		}
		t.next("on %v, look for a rate limit (`tc qdisc`, the QP's static rate, or on NVIDIA's adapters `mlnx_qos -i INTERFACE`) and at the settings of congestion control", host)
		if s.Ranks > 0 && len(s.Suspects) > 1 {
			t.next("if %v is like the others, check %v and the links between the two", host, s.Suspects[1])
		}
	},
}

// slowData says whose data is slow.
func slowData(c *Case) string {
	switch s := c.Slow; {
	case s.To+s.From == 1:
		return fmt.Sprintf("%v sends to %v", c.Sender(), c.Receiver())
	case s.From == 0:
		return fmt.Sprintf("%v sends to %d hosts", c.Sender(), s.To)
	case s.To == 0:
		return fmt.Sprintf("%v receives from %d hosts", c.Receiver(), s.From)
	}
	return fmt.Sprintf("%v sends and receives", c.Sender())
}

func citeStretch(t *Text, s *record.Stretch, pair record.HostPair) {
	t.citeSample(s.First, "from %v to %v", pair.Src, pair.Dst)
	t.citeSample(s.Last, "%s further on in the same message, %s later", words.Count(s.Packets(), "packet"), lasted(s.Duration()))
}
