package mad

import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

// In these records, eight bytes say which block of whose table follows.
const (
	tableAt         = 8
	tableRecordLen  = tableAt + smpBlockLen
	slToVLRecordLen = tableAt + slToVLTableLen
)

// GUIDInfoRecord holds a node's GUIDInfo.
type GUIDInfoRecord struct {
	LID   ib.LID
	Block uint8
	Table GUIDInfo
}

func (r *GUIDInfoRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u8(c, 2, &r.Block)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *GUIDInfoRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: GUIDInfoRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *GUIDInfoRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}

// PKeyTableRecord holds a node's PKeyTable.
type PKeyTableRecord struct {
	LID   ib.LID
	Block uint16
	Port  uint8
	Table PKeyTable
}

func (r *PKeyTableRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u16(c, 2, &r.Block)
	u8(c, 4, &r.Port)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *PKeyTableRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: PKeyTableRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *PKeyTableRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}

// SLToVLRecord holds a node's SLToVLTable.
type SLToVLRecord struct {
	LID        ib.LID
	InputPort  uint8
	OutputPort uint8
	Table      SLToVLTable
}

func (r *SLToVLRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u8(c, 2, &r.InputPort)
	u8(c, 3, &r.OutputPort)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *SLToVLRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: SLToVLRecord", slToVLRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *SLToVLRecord) MarshalBinary() ([]byte, error) {
	return marshal(slToVLRecordLen, r.layout), nil
}

// VLArbitrationRecord holds a node's VLArbitrationTable.
type VLArbitrationRecord struct {
	LID        ib.LID
	OutputPort uint8
	Block      uint8
	Table      VLArbitrationTable
}

func (r *VLArbitrationRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u8(c, 2, &r.OutputPort)
	u8(c, 3, &r.Block)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *VLArbitrationRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: VLArbitrationRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *VLArbitrationRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}

// LinearForwardingRecord holds a node's LinearForwardingTable.
type LinearForwardingRecord struct {
	LID   ib.LID
	Block uint16
	Table LinearForwardingTable
}

func (r *LinearForwardingRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u16(c, 2, &r.Block)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *LinearForwardingRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: LinearForwardingRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *LinearForwardingRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}

// RandomForwardingRecord holds a node's RandomForwardingTable.
type RandomForwardingRecord struct {
	LID   ib.LID
	Block uint16
	Table RandomForwardingTable
}

func (r *RandomForwardingRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	u16(c, 2, &r.Block)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *RandomForwardingRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: RandomForwardingRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *RandomForwardingRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}

// MulticastForwardingRecord holds a node's MulticastForwardingTable.
type MulticastForwardingRecord struct {
	LID      ib.LID
	Position uint8
	Block    uint16
	Table    MulticastForwardingTable
}

func (r *MulticastForwardingRecord) layout(c codec) {
	u16(c, 0, &r.LID)
	bits(c, 2, 7, 4, &r.Position)
	field(c, 2, 2, 8, 0, &r.Block)
	r.Table.layout(c.from(tableAt))
}

// UnmarshalBinary decodes the start of data.
func (r *MulticastForwardingRecord) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: MulticastForwardingRecord", tableRecordLen, r.layout)
}

// MarshalBinary returns the attribute's bytes.
func (r *MulticastForwardingRecord) MarshalBinary() ([]byte, error) {
	return marshal(tableRecordLen, r.layout), nil
}
