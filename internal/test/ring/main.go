// Ring writes a capture for each host of a ring all-reduce, in which one host starts late in every round.
// No two clocks agree. The defaults make a gigabyte in all:
//
//	go run ./internal/test/ring [flags] FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

func main() {
	hosts, rounds := flag.Int("hosts", 64, "the size of the ring"), flag.Int("rounds", 7, "how many all-reduces")
	late := flag.Int("late", 23, "the host that is late, from 1; 0 for none")
	flag.Parse()
	if err := write(flag.Arg(0), *hosts, *rounds, *late); err != nil {
		fmt.Fprintln(os.Stderr, "ring:", err)
		os.Exit(1)
	}
}

func write(folder string, hosts, rounds, late int) error {
	if folder == "" || hosts < 2 || rounds < 1 {
		return errors.New("name a folder, and ask for at least two hosts and one round")
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	const compute, delay, jitter, skew = 20 * time.Millisecond, 10 * time.Millisecond, 200 * time.Microsecond, 10 * time.Second
	dice := rand.New(rand.NewPCG(1, 1))
	upTo := func(d time.Duration) time.Duration { return time.Duration(dice.Int64N(int64(d))) }
	w := dialogue.New(dialogue.RoCEv2)
	w.Play(dialogue.Job{
		Ranks: hosts, Rounds: rounds, Exchange: dialogue.Ring(hosts), Grants: true, MTU: 1024,
		Compute: func(rank, _ int) time.Duration {
			if rank+1 == late {
				return compute + delay + upTo(jitter)
			}
			return compute + upTo(jitter)
		},
		Packets: func(dialogue.Transfer) int { return 8 },
		Gap:     func(dialogue.Transfer) time.Duration { return time.Microsecond },
	})
	for n := 1; n <= hosts; n++ {
		frames, ahead := w.At(w.Host(n)), upTo(skew)
		for i := range frames {
			frames[i].Time = frames[i].Time.Add(ahead)
		}
		if err := dialogue.SavePcap(filepath.Join(folder, fmt.Sprintf("host%03d.pcap", n)), frames); err != nil {
			return err
		}
	}
	return nil
}
