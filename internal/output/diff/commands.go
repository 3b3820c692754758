package diff

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The properties of storage commands. Each kind of command has its own two times as well.
const (
	commandsOpen = "commands open at once"
	commandSize  = "command size"
	serverTime   = "command time at the server"
	networkTime  = "command time in the network"
	clientTime   = "command time at the client"
)

var storageLoad = []cause{
	{commandsOpen, larger, "each command waits behind more of the others"},
	{commandSize, larger, "larger commands keep the server's storage busy for longer"},
	{serverTime, larger, "the server, or its storage, holds each command for longer"},
	{clientTime, larger, "the client is slower to hand over its data"},
	{address, either, "the good run says nothing about this server"},
}

func (p *profile) addCommands(commands []analyzer.CommandStats) {
	const client, server = 0, 1
	lasted := func(n float64) string { return words.Duration(time.Duration(n)) }
	var all analyzer.CommandStats
	var moving uint64
	for _, c := range commands {
		all.Answered, all.Bytes, all.QueueDepth = all.Answered+c.Answered, all.Bytes+c.Bytes, max(all.QueueDepth, c.QueueDepth)
		all.Server, all.Network, all.Client = all.Server+c.Server, all.Network+c.Network, all.Client+c.Client
		if c.Bytes > 0 {
			moving += c.Answered
		}
		if name := c.Protocol + " " + c.Name; c.Max > 0 {
			p.of("median time of " + name)[server].addMeasurement(float64(c.P50), lasted)
			p.of("longest time of " + name)[server].addMeasurement(float64(c.Max), lasted)
		}
	}
	if all.Answered == 0 {
		return
	}
	mean := func(d time.Duration) float64 { return float64(d) / float64(all.Answered) }
	p.of(serverTime)[server].addMeasurement(mean(all.Server), lasted)
	p.of(clientTime)[client].addMeasurement(mean(all.Client), lasted)
	for side := range sideNames {
		p.of(networkTime)[side].addMeasurement(mean(all.Network), lasted)
	}
	p.of(commandsOpen)[client].addMeasurement(float64(all.QueueDepth), func(n float64) string { return words.Number(uint64(n)) })
	if moving > 0 {
		p.of(commandSize)[client].addMeasurement(float64(all.Bytes/moving), func(n float64) string { return words.Count(uint64(n), "byte") })
	}
}
