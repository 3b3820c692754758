package mad

const mellanoxPortInfoLen = 16

// MellanoxPortInfo is the start of a vendor's attribute. It tells of FDR10,
// a speed that PortInfo gives as QDR.
type MellanoxPortInfo struct {
	FDR10Supported bool
	FDR10Enabled   bool
	FDR10Active    bool
}

func (m *MellanoxPortInfo) layout(c codec) {
	flag(c, 7, 0, &m.FDR10Supported)
	flag(c, 11, 0, &m.FDR10Enabled)
	flag(c, 15, 0, &m.FDR10Active)
}

// UnmarshalBinary decodes the start of data.
func (m *MellanoxPortInfo) UnmarshalBinary(data []byte) error {
	return unmarshal(data, "mad: MellanoxPortInfo", mellanoxPortInfoLen, m.layout)
}

// MarshalBinary returns the attribute's bytes.
func (m *MellanoxPortInfo) MarshalBinary() ([]byte, error) {
	return marshal(mellanoxPortInfoLen, m.layout), nil
}
