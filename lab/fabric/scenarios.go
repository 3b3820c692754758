//go:build linux

package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// culprits are the strings that a right answer contains. "|" separates choices.
type culprits = []string

type scenario struct {
	name, checks, severity string
	what                   string
	play                   func(*simulation) culprits
}

const fault = "error|warning"

var scenarios = []scenario{
	{"ok-first-sweep", truth.Silence, "", "OpenSM brings up a cold fabric.", func(s *simulation) culprits {
		s.boot()
		return nil
	}},
	{"ok-light-sweeps", truth.Silence, "", "The capture starts on a fabric that is up.", func(s *simulation) culprits {
		s.boot()
		s.startCapture()
		s.wait(3 * sweepInterval)
		return nil
	}},
	{"ok-ibnetdiscover", truth.Silence, "", "ibnetdiscover runs on a host that is not the subnet manager's.", func(s *simulation) culprits {
		s.powerOn()
		s.bringUp(s.far(0))
		s.runf(s.tapped(), "ibnetdiscover")
		return nil
	}},
	{"ok-tables", truth.Silence, "", "After the first sweep, hosts join IPoIB and saquery reads the SA's tables.", readTables},
	{"ok-old-errors", truth.Silence, "", "A port's error counters are high and still, and are then cleared.", oldErrors},
	{"ok-host-reboot", truth.Silence, "", "A host's link goes down once and comes back.", func(s *simulation) culprits {
		s.boot()
		s.flap(s.far(0).ends[0], 1)
		return nil
	}},
	{"ok-standby", truth.Silence, "", "A second OpenSM of lower priority stands by, and polls the master.", func(s *simulation) culprits {
		s.boot("sm_priority 12")
		s.openSM(s.far(0), "sm_priority 3", quickPolls)
		s.waitFor(s.log(s.far(0)), "STANDBY")
		s.wait(2 * sweepInterval)
		return nil
	}},
	{"sm-handover", "sm-handover", "note", "A second OpenSM of higher priority starts, and is handed the subnet.", func(s *simulation) culprits {
		s.boot("sm_priority 3", quickPolls)
		s.bringUp(s.far(0), "sm_priority 12")
		s.wait(sweepInterval)
		return culprits{s.tapped().name, s.far(0).name}
	}},
	{"sm-master-hung", "mad-unanswered|sm-handover", fault, "The master OpenSM is stopped, and the tapped one takes over.", masterHangs},
	{"sa-hung", "mad-unanswered", fault, "The tapped OpenSM is stopped, and two hosts ask it for paths.", func(s *simulation) culprits {
		master := s.boot()
		s.askPath(s.far(0), s.far(1))
		s.signal(master, syscall.SIGSTOP)
		s.wait(calm)
		s.askPath(s.far(0), s.far(2))
		s.askPath(s.far(1), s.far(2))
		return culprits{s.tapped().anyName()}
	}},
	{"host-silent", "mad-unanswered", fault, "A host has link and answers no SMP.", func(s *simulation) culprits {
		s.bootWithout(s.far(0))
		return s.far(0).ends[0].peer.named()
	}},
	{"switch-silent", "mad-unanswered", fault, "A leaf has link to both spines and answers no SMP.", func(s *simulation) culprits {
		used, spare := s.farUplinks()
		s.bootWithout(used.node)
		return slices.Concat(used.peer.named(), spare.peer.named())
	}},
	{"switch-dies", "mad-unanswered", fault, "A leaf that was up stops answering and forwarding.", func(s *simulation) culprits {
		s.boot()
		s.orderf("Error %q 100", s.leaves[1].name)
		s.wait(3 * sweepInterval)
		return culprits{s.leaves[1].name}
	}},
	{"link-lossy", "mad-loss|mad-unanswered", fault, "An uplink loses a tenth of its packets each way.", func(s *simulation) culprits {
		used, spare := s.farUplinks()
		s.powerOn()
		s.orderf("Unlink %v", spare) // OpenSM routes its SMPs by whichever uplink answers first
		s.orderf("Error %v 10", used)
		s.orderf("Error %v 10", used.peer)
		s.bringUp(s.tapped())
		s.wait(sweepInterval)
		return used.cable()
	}},
	{"link-flapping", "link-flapping", fault, "A host's link goes down and up three times.", func(s *simulation) culprits {
		s.boot()
		s.flap(s.far(0).ends[0], 3)
		return append(s.far(0).ends[0].peer.named(), s.far(0).name)
	}},
	{"uplink-flapping-late", "link-flapping", fault, "An uplink goes down and up three times, and the capture has no names.", func(s *simulation) culprits {
		_, spare := s.farUplinks()
		s.boot()
		s.startCapture()
		s.flap(spare, 3)
		return culprits{spare.node.anyName(), spare.peer.node.anyName(), spare.eitherPort()}
	}},
	{"link-narrow", "link-degraded", "warning", "An uplink has trained to 1x.", func(s *simulation) culprits {
		used, _ := s.farUplinks()
		used.rate = "1xEDR"
		s.boot()
		return append(used.cable(), "1x")
	}},
	{"link-slow", "link-degraded", "warning", "A host's link has trained to FDR, though both ends enable EDR.", func(s *simulation) culprits {
		host := s.far(0)
		host.ends[0].rate = "4xFDR"
		s.boot()
		return append(host.ends[0].peer.named(), host.name, "FDR")
	}},
	{"duplicate-guid", "duplicate-guid", fault, "Two hosts on different leaves have the same GUIDs.", duplicateGUID},
	{"counters-rising", "port-errors", "warning", "One port's error counters rise. Another's are higher, and still.", risingErrors},
	{"wrong-mkey", "mkey-mismatch", fault, "A host that was up drops OpenSM's SMPs, and sends trap 256.", func(s *simulation) culprits {
		master := s.boot()
		s.guarded = s.far(0)
		s.orderf("Error %q 100", s.guarded.name)
		s.signal(master, syscall.SIGHUP)
		s.wait(2 * sweepInterval)
		return culprits{s.guarded.name, "M_Key"}
	}},
	{"path-gone", "mad-error", fault, "A host is unplugged, and another asks again for the path to it.", pathGone},
	{"join-refused", "mad-error", fault, "A host insists on an MTU of 4096 in a group of 2048.", func(s *simulation) culprits {
		s.boot()
		s.join(s.far(1), broadcast, ib.MTU2048)
		s.join(s.far(2), broadcast, 0)
		for range 3 {
			s.join(s.far(0), broadcast, ib.MTU4096)
			s.wait(time.Second)
		}
		return culprits{s.far(0).name, "4096", "2048"}
	}},
	{"join-no-group", "mad-error", "note", "A host joins a group that does not exist, without the fields that would create it.", func(s *simulation) culprits {
		s.boot()
		s.join(s.far(0), broadcast, 0)
		s.join(s.far(0), allRouters, 0)
		return culprits{s.far(0).name, allRouters.String()}
	}},
}

const quickPolls = "sminfo_polling_timeout 1500"

func (n *node) anyName() string { return fmt.Sprintf("%s|%016x|LID %v", n.name, uint64(n.guid), n.lid) }

func (e *end) named() culprits { return culprits{e.node.name, fmt.Sprint("port ", e.port)} }

func (e *end) eitherPort() string { return fmt.Sprintf("port %d|port %d", e.port, e.peer.port) }

func (e *end) cable() culprits { return culprits{e.node.name, e.peer.node.name, e.eitherPort()} }

func (s *simulation) bootWithout(silent *node) {
	s.powerOn()
	s.orderf("Error %q 100", silent.name)
	s.openSM(s.tapped())
	s.waitFor(s.log(s.tapped()), "MASTER")
	s.wait(2 * sweepInterval)
}

func (s *simulation) flap(e *end, times int) {
	for _, verb := range slices.Repeat([]string{"Unlink", "ReLink"}, times) {
		s.orderf("%s %v", verb, e)
		s.wait(calm)
		s.settle()
	}
}

func readTables(s *simulation) culprits {
	s.boot()
	s.startCapture()
	for i := range 3 {
		s.join(s.far(i), broadcast, 0)
		s.askPath(s.far(i), s.tapped())
	}
	for _, table := range []string{"NR", "PIR", "LR", "SWIR", "SMIR", "LFTR", "-g", "-c"} {
		s.runf(s.far(0), "saquery %s", table)
	}
	return nil
}

// readCounters runs perfquery on each port of a switch that has a cable.
func (s *simulation) readCounters(leaf *node, flags string) {
	for _, e := range leaf.ends {
		s.runf(s.tapped(), "perfquery %s %v %d", flags, leaf.lid, e.port)
	}
	s.wait(time.Second)
}

func (s *simulation) setErrors(e *end, symbols, received int) {
	s.orderf("PerformanceSet %v PortCounters.SymbolErrorCounter=%d", e, symbols)
	s.orderf("PerformanceSet %v PortCounters.PortRcvErrors=%d", e, received)
}

func oldErrors(s *simulation) culprits {
	old, _ := s.farUplinks()
	s.boot()
	s.setErrors(old, 20000, 700)
	for _, flags := range []string{"", "-x", "-r", ""} {
		s.readCounters(old.node, flags)
	}
	return nil
}

func risingErrors(s *simulation) culprits {
	old, _ := s.farUplinks()
	rising := s.far(0).ends[0].peer
	s.boot()
	s.setErrors(old, 20000, 700)
	for _, symbols := range []int{30, 1800, 5200} {
		s.setErrors(rising, symbols, symbols/10)
		s.readCounters(rising.node, "")
	}
	return append(rising.named(), "symbol")
}

func masterHangs(s *simulation) culprits {
	s.powerOn()
	master := s.bringUp(s.far(0), "sm_priority 12")
	s.openSM(s.tapped(), "sm_priority 3", quickPolls)
	s.waitFor(s.log(s.tapped()), "STANDBY")
	s.wait(sweepInterval)
	s.signal(master, syscall.SIGSTOP)
	s.waitFor(s.log(s.tapped()), "MASTER")
	s.wait(sweepInterval)
	return culprits{s.far(0).name, "SMInfo"}
}

func duplicateGUID(s *simulation) culprits {
	a, b := s.far(0), s.far(1)
	b.guid, b.lid = a.guid, a.lid
	s.powerOn()
	s.openSM(s.tapped())
	s.waitFor(s.log(s.tapped()), "ERR 0D01")
	s.wait(time.Second)
	guid := fmt.Sprintf("%016x|%016x", uint64(a.guid), uint64(a.portGUID()))
	return slices.Concat(culprits{guid}, a.ends[0].peer.named(), b.ends[0].peer.named())
}

func pathGone(s *simulation) culprits {
	gone, asker := s.far(0), s.far(1)
	s.boot()
	s.askPath(asker, gone)
	s.orderf("Unlink %v", gone.ends[0])
	s.waitFor(s.log(s.tapped()), "Removed port")
	for range 3 {
		s.wait(calm)
		s.askPath(asker, gone)
	}
	return culprits{gone.name, asker.name}
}
