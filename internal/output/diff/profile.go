package diff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The properties that are not parameters of a connection, or go by another name here.
const (
	address     = "address"
	serverPort  = "port"
	transport   = "transport"
	service     = "service"
	operations  = "operations"
	packetSize  = "packet size"
	messageSize = "message size"
	readLimit   = "READ depth allowed"
	readsOpen   = "READs open at once"
	goodput     = "goodput"
	latency     = "latency"
	resent      = "packets resent"
	marked      = "congestion signals"
)

const bothSides = "both"

var sideNames = [2]string{"client", "server"}

// profile is the values of every property over some connections, by side.
type profile struct {
	names  []string // in the order first met
	values map[string]*[2]values
}

func profileOf(connections []analyzer.Connection) *profile {
	p := &profile{values: map[string]*[2]values{}}
	for i := range connections {
		c := &connections[i]
		detail := c.Detail()
		p.set(address, sideNames[0], c.Client.Address)
		p.set(address, sideNames[1], c.Server.Address)
		if c.Server.Port != 0 {
			p.set(serverPort, sideNames[1], strconv.Itoa(int(c.Server.Port)))
		}
		p.set(transport, bothSides, c.Transport)
		p.set(service, bothSides, c.Service)
		for _, parameter := range detail.Parameters {
			p.addParameter(parameter)
		}
		for side := range detail.Directions {
			p.addTraffic(side, &detail.Directions[side])
		}
	}
	return p
}

func (p *profile) addParameter(a analyzer.Parameter) {
	switch a.Name {
	case "first PSN": // chosen anew for each run
	case "largest packet":
		p.set(packetSize, a.Side, a.Observed)
	case "flow control": // without the count of credits, which varies
		given, _, _ := strings.Cut(a.Observed, ",")
		p.set(a.Name, a.Side, given)
	case "READ depth":
		p.set(readLimit, a.Side, a.Declared)
		p.set(readsOpen, a.Side, a.Observed)
	case "ACK timeout", "retry count", "RNR retry count", "CM timeout", "CM retries":
		// What is observed of these is the failure itself, not its cause.
		p.set(a.Name, a.Side, a.Declared)
	default:
		p.set(a.Name, a.Side, cmp.Or(a.Observed, a.Declared))
	}
}

func (p *profile) addTraffic(side int, d *analyzer.Direction) {
	var names []string
	var messages, bytes uint64
	for _, op := range d.Operations {
		names, messages, bytes = append(names, op.Name), messages+op.Messages, bytes+op.Bytes
	}
	p.set(operations, sideNames[side], cmp.Or(strings.Join(names, ", "), "none"))
	measure := func(name string, n float64, format func(float64) string) { p.of(name)[side].addMeasurement(n, format) }
	count := func(n float64) string { return words.Number(uint64(n)) }
	if messages > 0 {
		measure(messageSize, float64(bytes/messages), func(n float64) string { return words.Count(uint64(n), "byte") })
	}
	if d.Goodput > 0 {
		measure(goodput, d.Goodput, words.Rate)
	}
	if d.Latency.Samples > 0 {
		measure(latency, float64(d.Latency.Mean), func(n float64) string { return words.Duration(time.Duration(n)) })
	}
	if d.Packets > 0 {
		measure(resent, float64(d.Resent), count)
		measure(marked, float64(d.ECNMarked+d.CNPs), count)
	}
}

// set records a setting, unless it is unknown.
func (p *profile) set(name, side, value string) {
	for i, label := range sideNames {
		if value != "" && (side == label || side == bothSides) {
			p.of(name)[i].addSetting(value)
		}
	}
}

func (p *profile) of(name string) *[2]values {
	if p.values[name] == nil {
		p.values[name], p.names = new([2]values), append(p.names, name)
	}
	return p.values[name]
}

// without returns the names of the properties that another profile lacks.
func (p *profile) without(other *profile) []string {
	return slices.DeleteFunc(slices.Clone(p.names), func(name string) bool { return other.values[name] != nil })
}
