package rig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

const (
	defaultMTU = 1500
	// tail lets the packets of a close pass after the client's program has ended.
	tail = 500 * time.Millisecond

	// undo removes whatever a scenario may have left, so that their order does not matter.
	undo = "rm -f /sys/kernel/config/nvmet/ports/*/subsystems/*; rdma link del rdma0; ip link del vlan; " +
		"ip addr flush eth0 scope global; ip neigh flush all; ip tcp_metrics flush all; echo 6 >/proc/sys/net/ipv4/tcp_syn_retries"
	// configure takes the MTU, the host's number and the driver.
	configure = "ip link set eth0 up mtu %d && ip addr add 192.0.2.%[2]d/24 dev eth0 && ip addr add 2001:db8::%[2]d/64 dev eth0 nodad && " +
		"rdma link add rdma0 type %s netdev eth0"
	// startServer gives the program its own process group, so that stopServer ends its children too.
	startServer = "set -m; ( %s ) >/run/out 2>&1 & job=$!; disown; set +m"
	stopServer  = "cat /run/out; kill -9 -- -$job 2>/dev/null; while kill -0 $job 2>/dev/null; do sleep 0.1; done"
	// awaitListeners counts TCP and rdma_cm listeners, for as long as the server runs.
	awaitListeners = "while kill -0 $job && (($({ ss -Hltn; rdma resource show cm_id; } | grep -c LISTEN) < %d)); do sleep 0.1; done; " +
		"kill -0 $job || ! cat /run/out"
)

// Recording is what one run of a scenario leaves.
type Recording struct {
	Taps    wire.Taps
	Outcome string

	scenario scenario.Scenario
}

// Record runs a scenario.
func (r *Rig) Record(s scenario.Scenario) (Recording, error) {
	if err := r.onBoth(func(g *guest) error { return g.setUp(s) }); err != nil {
		return Recording{}, err
	}
	r.wire.Start(s.Fault)
	hosts, err := r.play(s.Run)
	time.Sleep(tail)
	taps := r.wire.Stop()
	if err != nil {
		return Recording{}, err
	}
	if err := r.onBoth(func(g *guest) error { return g.finish(&hosts[g.side]) }); err != nil {
		return Recording{}, err
	}
	if s.Hide != nil {
		for side := range taps {
			taps[side] = slices.DeleteFunc(taps[side], func(p pcap.Packet) bool { return s.Hide(wire.NewFrame(wire.Side(side), p.Data)) })
		}
	}
	return Recording{taps, outcome.Format(s.What, hosts[wire.Client], hosts[wire.Server]), s}, nil
}

// play runs the client's program, and then the later steps.
func (r *Rig) play(programs scenario.Programs) (hosts [len(wire.Sides)]outcome.Host, err error) {
	hosts[wire.Client].Command, hosts[wire.Server].Command = programs.Client, programs.Server
	if hosts[wire.Client].Output, err = r.guests[wire.Client].try(programs.Client); err != nil {
		return hosts, err
	}
	for _, step := range programs.Then {
		output, err := r.guests[step.On].run(step.Line)
		if err != nil {
			return hosts, err
		}
		hosts[step.On].Ran(step.Line, output)
	}
	return hosts, nil
}

// setUp gives the guest a new RDMA device, and on the server starts the program and waits until it listens.
func (g *guest) setUp(s scenario.Scenario) error {
	if _, err := g.try(undo); err != nil {
		return err
	}
	driver := "rxe"
	if s.IWARP {
		driver = "siw"
	}
	steps := []string{fmt.Sprintf(configure, cmp.Or(s.MTU, defaultMTU), g.hostNumber(), driver), s.Setup[g.side], "dmesg -C"}
	if g.side == wire.Server && s.Run.Server != "" {
		steps = append(steps, fmt.Sprintf(startServer, s.Run.Server), fmt.Sprintf(awaitListeners, cmp.Or(s.Run.Listeners, 1)))
	}
	for _, step := range steps {
		if _, err := g.run(step); err != nil {
			return err
		}
	}
	return nil
}

// finish stops the server's program, and fills in what the guest has to tell.
func (g *guest) finish(host *outcome.Host) (err error) {
	if g.side == wire.Server && host.Command != "" {
		output, err := g.try(stopServer)
		if err != nil {
			return err
		}
		host.Output = output + host.Output
	}
	if host.KernelLog, err = g.run("dmesg -t --color=never"); err != nil {
		return err
	}
	// Soft-iWARP has no counters to show.
	host.Statistics, err = g.try("rdma statistic show")
	return err
}

// Save writes the captures and the outcome into a folder.
func (r Recording) Save(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	taps := map[truth.View][]pcap.Packet{truth.Client: r.Taps[wire.Client], truth.Server: r.Taps[wire.Server]}
	if r.scenario.Mirrored() {
		taps = map[truth.View][]pcap.Packet{truth.Mirror: r.Taps[wire.Client]}
	}
	for view, packets := range taps {
		file, err := pcap.Snapped(packets, r.scenario.SnapLength)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, string(view)+".pcap"), file, 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(folder, outcome.FileName), []byte(r.Outcome), 0o644)
}
