package scenario

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

// storage has the kernel's storage protocols, each fine and with each fault.
func storage() []Scenario {
	var all []Scenario
	for _, p := range []storageProtocol{
		{name: "nvme", title: "NVMe over RoCE", connections: 2, setUpFrames: 195},
		{name: "iser", title: "iSER over RoCE", connections: 1, setUpFrames: 195},
		{name: "nfs", title: "NFS 4.2 over RoCE", connections: 1, setUpFrames: 90},
		{name: "smb", title: "SMB Direct over iWARP", connections: 1, setUpFrames: 90, iwarp: true},
	} {
		all = append(all, p.fine(), p.withSlowDisk(), p.withSuspendedDisk(), p.withLoss())
	}
	// Over RoCE, Linux asks for iWARP's port first, is rejected, and then connects to port 445. That is no fault.
	smb := storageProtocol{name: "smb", title: "SMB Direct over RoCE", setUpFrames: 120}
	overRoCE := smb.scenario("roce-fine", "nothing goes wrong", noFault(anyNumber), smb.finish())
	return append(all, overRoCE)
}

// storageProtocol is one of those that guest/storage knows.
type storageProtocol struct {
	name, title string
	iwarp       bool
	connections int
	// setUpFrames is a few more than it takes to attach the disk.
	setUpFrames int
}

func (p storageProtocol) fine() Scenario {
	return p.scenario("fine", "nothing goes wrong", healthy(p.connections), p.finish())
}

func (p storageProtocol) withSlowDisk() Scenario {
	return p.scenario("slow-disk", "for four requests, the server's disk takes 2 s over everything",
		warns("slow-command").on(anyNumber, p.connections).blaming(serverIPv4),
		slices.Concat([]Step{
			{wire.Server, "storage delay 2000"},
			{wire.Client, "io /run/disk count=4"},
			{wire.Server, "storage delay 0"},
			{wire.Client, "io /run/disk count=4"},
		}, p.finish()))
}

// withSuspendedDisk outlasts the 30 s that Linux gives a block device. A file server is asked
// for its free space meanwhile, since nothing else would be sent, and the capture would end with the write.
func (p storageProtocol) withSuspendedDisk() Scenario {
	return p.scenario("suspended-disk", "then the server's disk is suspended, and a write never ends",
		fails("command-unanswered").on(anyNumber, p.connections).blaming(serverIPv4),
		[]Step{
			{wire.Server, "storage suspend"},
			{wire.Client, "{ io /run/disk count=1 >/run/stuck & for n in {1..7}; do sleep 5; stat -f /run/disk >/dev/null; done; " +
				"cat /run/stuck; echo no reply; }"},
			{wire.Client, "storage count " + p.name},
		})
}

func (p storageProtocol) withLoss() Scenario {
	want := warns("packet-loss").on(1, p.connections)
	if p.iwarp {
		want = notes("packet-loss").on(anyNumber, p.connections) // TCP repairs these without a timeout
	}
	s := p.scenario("loss", "three packets of data are lost, and everything completes", want, p.finish())
	const fullPacket = 1024
	s.Fault = wire.Drop(wire.Nth(wire.All(wire.Since(wire.After(wire.Any, p.setUpFrames)), wire.LongerThan(fullPacket)), 3, 10, 17))
	return s
}

func (p storageProtocol) finish() []Step {
	return []Step{{wire.Client, "storage count " + p.name}, {wire.Client, "storage detach " + p.name}}
}

func (p storageProtocol) scenario(state, fault string, want Answer, then []Step) Scenario {
	return Scenario{
		Name:        p.name + "-" + state,
		What:        fmt.Sprintf("%s: writes and reads of 2 KiB in turn; %s.", p.title, fault),
		Run:         Programs{Client: "storage attach " + p.name + " && sleep 1 && io /run/disk count=24", Then: then},
		Want:        everyView(want),
		MidStream:   p.setUpFrames,
		IWARP:       p.iwarp,
		Setup:       storageSetup(p.name),
		NeedsReboot: true,
	}
}
