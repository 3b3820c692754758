package record

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"

// Sampled is what sFlow agents reported of RDMA. Samples are too far apart for any sequence to be followed.
type Sampled struct {
	Pairs map[HostPair]Samples
	Drops map[DropKey]Drop
}

// Samples counts the sampled packets of one direction between two hosts.
type Samples struct {
	Counted
	// Packets is how many they stand for, by the agents' sampling rates.
	Packets                                        uint64
	SequenceNAKs, RNRNAKs, FatalNAKs, CNPs, Marked Counted
}

// Merge adds other samples.
func (s *Samples) Merge(other Samples) {
	s.Counted.Merge(other.Counted)
	s.Packets += other.Packets
	s.SequenceNAKs.Merge(other.SequenceNAKs)
	s.RNRNAKs.Merge(other.RNRNAKs)
	s.FatalNAKs.Merge(other.FatalNAKs)
	s.CNPs.Merge(other.CNPs)
	s.Marked.Merge(other.Marked)
}

// DropKey names the packets to one QP.
type DropKey struct {
	HostPair
	QP uint32
}

// Drop is a switch's word that it dropped packets. All but the count is from the latest notification.
type Drop struct {
	Counted
	Agent packet.Addr
	// Port is an ifIndex, or 0 if that is not known.
	Port uint32
	// Reason is untrusted.
	Reason string
	PSN    uint32
}
