package mad

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// PortState is the logical state of a port. Only an active port carries data.
type PortState uint8

// The logical states.
const (
	PortNoChange PortState = iota
	PortDown
	PortInitializing
	PortArmed
	PortActive
)

var portStateNames = map[PortState]string{
	PortNoChange:     "no change",
	PortDown:         "Down",
	PortInitializing: "Initializing",
	PortArmed:        "Armed",
	PortActive:       "Active",
}

// String returns the name, or the number of a value that has none.
func (s PortState) String() string { return wire.Name(portStateNames, s, "port state %d") }

// PhysicalState is the state of a port's link.
type PhysicalState uint8

// The physical states.
const (
	PhysicalNoChange PhysicalState = iota
	PhysicalSleep
	PhysicalPolling
	PhysicalDisabled
	PhysicalTraining
	PhysicalLinkUp
	PhysicalErrorRecovery
	PhysicalTest
)

var physicalStateNames = map[PhysicalState]string{
	PhysicalNoChange:      "no change",
	PhysicalSleep:         "Sleep",
	PhysicalPolling:       "Polling",
	PhysicalDisabled:      "Disabled",
	PhysicalTraining:      "PortConfigurationTraining",
	PhysicalLinkUp:        "LinkUp",
	PhysicalErrorRecovery: "LinkErrorRecovery",
	PhysicalTest:          "PhyTest",
}

// String returns the name, or the number of a value that has none.
func (s PhysicalState) String() string { return wire.Name(physicalStateNames, s, "physical state %d") }

// LinkWidth is a set of lane counts: from bit 0 up, 1, 4, 8, 12 and 2.
type LinkWidth uint8

// String names the widths that are set.
func (w LinkWidth) String() string { return setName(uint8(w), "1x", "4x", "8x", "12x", "2x") }

// LinkSpeed is a set of lane speeds: from bit 0 up, SDR, DDR and QDR.
type LinkSpeed uint8

// String names the speeds that are set.
func (s LinkSpeed) String() string { return setName(uint8(s), "SDR", "DDR", "QDR") }

// LinkSpeedExt is a set of lane speeds: from bit 0 up, FDR, EDR, HDR and NDR.
type LinkSpeedExt uint8

// String names the speeds that are set.
func (s LinkSpeedExt) String() string { return setName(uint8(s), "FDR", "EDR", "HDR", "NDR") }

// setName joins the names of the set's bits, or gives its number if a bit has none.
func setName(set uint8, names ...string) string {
	switch {
	case set == 0:
		return "none"
	case set>>len(names) != 0:
		return fmt.Sprintf("0x%02x", set)
	}
	var members []string
	for bit, name := range names {
		if wire.Bit(set, bit) {
			members = append(members, name)
		}
	}
	return strings.Join(members, " or ")
}
