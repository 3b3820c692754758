package wire

import "github.com/google/gopacket"

// The numbers of all layer types, from the range that gopacket leaves to
// applications. They are public under their packages' names, so append only.
const (
	LRH gopacket.LayerType = 1791 + iota
	GRH
	BTH
	MAD
	REQ
	MRA
	REJ
	REP
	RTU
	DREQ
	DREP
	SIDRREQ
	SIDRREP
	LAP
	APR
	SMP
	SA
	PortCounters
)
