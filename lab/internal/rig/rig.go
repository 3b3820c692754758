// Package rig boots the lab's two Linux guests and records scenarios on them.
// It needs neither KVM nor the host's network.
package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

// Rig is the two guests and their wire.
type Rig struct {
	guests  []*guest // by wire.Side
	wire    *wire.Wire
	scratch string
}

// Boot starts the guests that Prepare built in folder.
func Boot(ctx context.Context, folder string) (*Rig, error) {
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return nil, err
	}
	r := &Rig{scratch: scratch}
	if err := r.boot(ctx, folder); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rig) boot(ctx context.Context, folder string) error {
	for _, side := range wire.Sides {
		g, err := startGuest(ctx, side, folder, r.scratch)
		if err != nil {
			return err
		}
		r.guests = append(r.guests, g)
	}
	r.wire = wire.Join(r.guests[wire.Client].nic, r.guests[wire.Server].nic)
	return r.onBoth(func(g *guest) error {
		if _, _, err := g.reply(); err != nil {
			return err
		}
		_, err := g.run(fmt.Sprintf(`lab=%s; export PATH="$lab:/usr/sbin:/usr/bin" MODPROBE_OPTIONS="-d $lab/root"; `, quote(folder)) +
			"modprobe -a crc32_generic crc32c_generic rdma_rxe siw rdma_ucm 8021q && ip link set lo up")
		return err
	})
}

// onBoth works on the two guests at once, and returns the client's error first.
func (r *Rig) onBoth(work func(*guest) error) error {
	server := make(chan error)
	go func() { server <- work(r.guests[wire.Server]) }()
	return cmp.Or(work(r.guests[wire.Client]), <-server)
}

// Close stops the guests.
func (r *Rig) Close() {
	for _, g := range r.guests {
		g.stop()
	}
	os.RemoveAll(r.scratch)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
