package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

// An SMP carries one block of a table, and its modifier says which.

const slToVLTableLen = 8

// GUIDInfo is a block of a port's GUIDs.
type GUIDInfo [8]ib.GUID

func (t *GUIDInfo) layout(c codec) {
	for i := range t {
		u64(c, 8*i, &t[i])
	}
}

// UnmarshalBinary decodes the start of data.
func (t *GUIDInfo) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: GUIDInfo", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *GUIDInfo) MarshalBinary() ([]byte, error) { return marshal(smpBlockLen, t.layout), nil }

// PKeyTable is a block of a port's partitions.
type PKeyTable [32]ib.PKey

func (t *PKeyTable) layout(c codec) {
	for i := range t {
		u16(c, 2*i, &t[i])
	}
}

// UnmarshalBinary decodes the start of data.
func (t *PKeyTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: PKeyTable", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *PKeyTable) MarshalBinary() ([]byte, error) { return marshal(smpBlockLen, t.layout), nil }

// SLToVLTable gives the virtual lane of each service level.
type SLToVLTable [16]uint8

func (t *SLToVLTable) layout(c codec) {
	for i := range t {
		low := 4 - i%2*4
		bits(c, i/2, low+3, low, &t[i])
	}
}

// UnmarshalBinary decodes the start of data.
func (t *SLToVLTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: SLToVLTable", slToVLTableLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *SLToVLTable) MarshalBinary() ([]byte, error) { return marshal(slToVLTableLen, t.layout), nil }

// VLWeight lets a virtual lane send Weight times 64 bytes in its turn.
type VLWeight struct{ VL, Weight uint8 }

// VLArbitrationTable is a block of the turns that a port's virtual lanes take.
type VLArbitrationTable [32]VLWeight

func (t *VLArbitrationTable) layout(c codec) {
	for i := range t {
		bits(c, 2*i, 3, 0, &t[i].VL)
		u8(c, 2*i+1, &t[i].Weight)
	}
}

// UnmarshalBinary decodes the start of data.
func (t *VLArbitrationTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: VLArbitrationTable", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *VLArbitrationTable) MarshalBinary() ([]byte, error) {
	return marshal(smpBlockLen, t.layout), nil
}

// LinearForwardingTable gives the output port of 64 LIDs, from 64 times the
// block's number on. 255 is no port.
type LinearForwardingTable [64]uint8

func (t *LinearForwardingTable) layout(c codec) { array(c, 0, t[:]) }

// UnmarshalBinary decodes the start of data.
func (t *LinearForwardingTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: LinearForwardingTable", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *LinearForwardingTable) MarshalBinary() ([]byte, error) {
	return marshal(smpBlockLen, t.layout), nil
}

// ForwardingEntry gives the output port of a range of LIDs.
type ForwardingEntry struct {
	LID   ib.LID
	Valid bool
	LMC   uint8
	Port  uint8
}

// RandomForwardingTable is a block of forwarding entries in no order.
type RandomForwardingTable [16]ForwardingEntry

func (t *RandomForwardingTable) layout(c codec) {
	for i := range t {
		u16(c, 4*i, &t[i].LID)
		flag(c, 4*i+2, 7, &t[i].Valid)
		bits(c, 4*i+2, 6, 4, &t[i].LMC)
		u8(c, 4*i+3, &t[i].Port)
	}
}

// UnmarshalBinary decodes the start of data.
func (t *RandomForwardingTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: RandomForwardingTable", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *RandomForwardingTable) MarshalBinary() ([]byte, error) {
	return marshal(smpBlockLen, t.layout), nil
}

// MulticastForwardingTable gives, for each of 32 multicast LIDs, a mask of 16
// output ports. Those begin at 16 times the position, the modifier's top four bits.
type MulticastForwardingTable [32]uint16

func (t *MulticastForwardingTable) layout(c codec) {
	for i := range t {
		u16(c, 2*i, &t[i])
	}
}

// UnmarshalBinary decodes the start of data.
func (t *MulticastForwardingTable) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: MulticastForwardingTable", smpBlockLen, t.layout)
}

// MarshalBinary returns the attribute's bytes.
func (t *MulticastForwardingTable) MarshalBinary() ([]byte, error) {
	return marshal(smpBlockLen, t.layout), nil
}
