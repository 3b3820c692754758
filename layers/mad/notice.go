package mad

import (
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// Notice reports an event, in a Trap to the subnet manager or a Report from it.
type Notice struct {
	Generic   bool // if false, Producer is a vendor ID and Trap a device ID
	Type      NoticeType
	Producer  uint32 // a NodeType, or 4 for a class manager
	Trap      Trap
	IssuerLID ib.LID
	Toggle    bool
	Count     uint16
	Details   [54]byte // see Event
}

func (n *Notice) layout(c codec) {
	flag(c, 0, 7, &n.Generic)
	bits(c, 0, 6, 0, &n.Type)
	u24(c, 1, &n.Producer)
	u16(c, 4, &n.Trap)
	u16(c, 6, &n.IssuerLID)
	flag(c, 8, 7, &n.Toggle)
	field(c, 8, 2, 14, 0, &n.Count)
	array(c, 10, n.Details[:])
}

// UnmarshalBinary decodes the start of data.
func (n *Notice) UnmarshalBinary(data []byte) error {
	if len(data) < smpBlockLen {
		return wire.Short(nil, "mad: Notice", smpBlockLen, len(data))
	}
	n.layout(reader(data))
	return nil
}

// MarshalBinary returns the attribute's bytes.
func (n *Notice) MarshalBinary() ([]byte, error) { return marshal(smpBlockLen, n.layout), nil }

// Event is whom a Notice concerns. What its trap does not tell is zero.
type Event struct {
	LID  ib.LID // the port or switch concerned, or the sender of a packet with a bad key
	Port uint8
	GID  ib.GID

	// These describe a packet with a bad P_Key or Q_Key.
	Key     uint32
	SL      uint8
	QP      ib.QPN
	DestLID ib.LID
	DestGID ib.GID
	DestQP  ib.QPN
	// In TrapSwitchBadPKey, SwitchLID and Port say where the packet was caught, and
	// Valid has a bit for each field that is filled in, from LID at the top.
	SwitchLID ib.LID
	Valid     uint16

	// These are what TrapLocalChange and TrapSystemImageGUID announce.
	CapabilityMask          uint32
	OtherLocalChanges       bool // the next three count
	LinkSpeedEnabledChanged bool
	LinkWidthEnabledChanged bool
	NodeDescriptionChanged  bool
	SystemImageGUID         ib.GUID

	// These describe an SMP with a bad M_Key, which LID sent.
	MKey          uint64
	Method        Method
	Attribute     Attribute
	Modifier      uint32
	Directed      bool // the rest count
	DrSLID        ib.LID
	HopCount      uint8
	PathTruncated bool
	ReturnPath    [30]byte
}

// Event decodes the Details of a generic notice. It reports false for a trap whose layout it does not know.
func (n *Notice) Event() (e Event, ok bool) {
	if !n.Generic {
		return e, false
	}
	c := reader(n.Details[:])
	switch n.Trap {
	case TrapGIDInService, TrapGIDOutOfService, TrapGroupCreated, TrapGroupDeleted:
		array(c, 6, e.GID[:])
	case TrapLinkState:
		u16(c, 0, &e.LID)
	case TrapLinkIntegrity, TrapBufferOverrun, TrapFlowControlWatchdog:
		u16(c, 2, &e.LID)
		u8(c, 4, &e.Port)
	case TrapLocalChange:
		u16(c, 2, &e.LID)
		flag(c, 5, 0, &e.OtherLocalChanges)
		u32(c, 6, &e.CapabilityMask)
		flag(c, 11, 2, &e.LinkSpeedEnabledChanged)
		flag(c, 11, 1, &e.LinkWidthEnabledChanged)
		flag(c, 11, 0, &e.NodeDescriptionChanged)
	case TrapSystemImageGUID:
		u16(c, 2, &e.LID)
		u64(c, 6, &e.SystemImageGUID)
	case TrapBadMKey:
		u16(c, 2, &e.LID)
		u16(c, 4, &e.DrSLID)
		u8(c, 6, &e.Method)
		u16(c, 8, &e.Attribute)
		u32(c, 10, &e.Modifier)
		u64(c, 14, &e.MKey)
		flag(c, 23, 7, &e.Directed)
		flag(c, 23, 6, &e.PathTruncated)
		bits(c, 23, 5, 0, &e.HopCount)
		array(c, 24, e.ReturnPath[:])
	case TrapSwitchBadPKey:
		u16(c, 0, &e.Valid)
		u16(c, 2, &e.LID)
		u16(c, 4, &e.DestLID)
		field(c, 6, 2, 15, 0, &e.Key)
		bits(c, 8, 7, 4, &e.SL)
		u24(c, 9, &e.QP)
		u24(c, 13, &e.DestQP)
		array(c, 16, e.GID[:])
		array(c, 32, e.DestGID[:])
		u16(c, 48, &e.SwitchLID)
		u8(c, 50, &e.Port)
	case TrapBadPKey, TrapBadQKey:
		u16(c, 2, &e.LID)
		u16(c, 4, &e.DestLID)
		u32(c, 6, &e.Key)
		bits(c, 10, 7, 4, &e.SL)
		u24(c, 11, &e.QP)
		u24(c, 15, &e.DestQP)
		array(c, 18, e.GID[:])
		array(c, 34, e.DestGID[:])
	default:
		return e, false
	}
	return e, true
}

// Trap is the number of a generic notice.
type Trap uint16

// The traps.
const (
	TrapGIDInService        Trap = 64
	TrapGIDOutOfService     Trap = 65
	TrapGroupCreated        Trap = 66
	TrapGroupDeleted        Trap = 67
	TrapLinkState           Trap = 128
	TrapLinkIntegrity       Trap = 129
	TrapBufferOverrun       Trap = 130
	TrapFlowControlWatchdog Trap = 131
	TrapLocalChange         Trap = 144
	TrapSystemImageGUID     Trap = 145
	TrapBadMKey             Trap = 256
	TrapBadPKey             Trap = 257
	TrapBadQKey             Trap = 258
	TrapSwitchBadPKey       Trap = 259
)

var trapNames = map[Trap]string{
	TrapGIDInService:        "GID in service",
	TrapGIDOutOfService:     "GID out of service",
	TrapGroupCreated:        "multicast group created",
	TrapGroupDeleted:        "multicast group deleted",
	TrapLinkState:           "link state changed",
	TrapLinkIntegrity:       "link integrity threshold reached",
	TrapBufferOverrun:       "buffer overrun threshold reached",
	TrapFlowControlWatchdog: "flow control watchdog expired",
	TrapLocalChange:         "local change",
	TrapSystemImageGUID:     "system image GUID changed",
	TrapBadMKey:             "bad M_Key",
	TrapBadPKey:             "bad P_Key",
	TrapBadQKey:             "bad Q_Key",
	TrapSwitchBadPKey:       "bad P_Key at a switch",
}

// String returns the name, or the number of a value that has none.
func (t Trap) String() string { return wire.Name(trapNames, t, "trap %d") }

// NoticeType is the gravity of a Notice.
type NoticeType uint8

// The types of notice.
const (
	NoticeFatal NoticeType = iota
	NoticeUrgent
	NoticeSecurity
	NoticeSubnetManagement
	NoticeInformational
)

var noticeTypeNames = map[NoticeType]string{
	NoticeFatal:            "fatal",
	NoticeUrgent:           "urgent",
	NoticeSecurity:         "security",
	NoticeSubnetManagement: "subnet management",
	NoticeInformational:    "informational",
}

// String returns the name, or the number of a value that has none.
func (t NoticeType) String() string { return wire.Name(noticeTypeNames, t, "notice type %d") }
