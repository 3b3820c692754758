package wire

import (
	"math/rand/v2"
	"slices"

	"github.com/google/gopacket/layers"
)

// All matches what every one of its parts matches, asking them in order.
func All(parts ...Match) Match {
	return func(f *Frame) bool {
		return !slices.ContainsFunc(parts, func(m Match) bool { return !m(f) })
	}
}

// Not matches what m does not.
func Not(m Match) Match {
	return func(f *Frame) bool { return !m(f) }
}

// Nth picks the given frames, counted from 1, among those that m matches.
func Nth(m Match, nth ...int) Match {
	return counting(m, func(n int) bool { return slices.Contains(nth, n) })
}

// Every picks each nth of the frames that m matches.
func Every(m Match, nth int) Match {
	return counting(m, func(n int) bool { return n%nth == 0 })
}

// After picks all but the first count of the frames that m matches.
func After(m Match, count int) Match {
	return counting(m, func(n int) bool { return n > count })
}

func counting(m Match, pick func(n int) bool) Match {
	seen := 0
	return func(f *Frame) bool {
		if !m(f) {
			return false
		}
		seen++
		return pick(seen)
	}
}

// Share picks that share of the frames that m matches: at random, but the same on every run.
func Share(m Match, share float64) Match {
	dice := rand.New(rand.NewPCG(1, 1))
	return func(f *Frame) bool { return m(f) && dice.Float64() < share }
}

// Since matches every frame from the first that m matches.
func Since(m Match) Match {
	begun := false
	return func(f *Frame) bool {
		begun = begun || m(f)
		return begun
	}
}

// Path matches the client's QP traffic from the nth UDP source port that it uses,
// which is the traffic that ECMP would send down one path.
func Path(nth int) Match {
	var ports []layers.UDPPort
	return func(f *Frame) bool {
		if !QP(f) || !FromClient(f) {
			return false
		}
		if !slices.Contains(ports, f.udp.SrcPort) {
			ports = append(ports, f.udp.SrcPort)
		}
		return slices.Index(ports, f.udp.SrcPort)+1 == nth
	}
}

// Any matches every frame.
func Any(*Frame) bool { return true }
