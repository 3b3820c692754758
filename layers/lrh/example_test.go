package lrh_test

import (
	"fmt"
	"log"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// An InfiniBand ACK, from its LRH to its VCRC.
func Example() {
	packet := []byte{
		0x00, 0x02, 0x00, 0x04, 0x00, 0x07, 0x00, 0x01, // LRH
		0x11, 0x40, 0xFF, 0xFF, 0x00, 0x87, 0x04, 0x08, 0x00, 0xD4, 0x0A, 0x55, // BTH
		0x1F, 0x00, 0x00, 0x01, // AETH
		0xA8, 0x03, 0x55, 0x50, // ICRC
		0x30, 0x81, // VCRC
	}
	var header lrh.LRH
	if err := header.DecodeFromBytes(packet, gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("LID %d to LID %d, then a %v; VCRC good: %t\n", header.SLID, header.DLID, header.NextHeader, lrh.VerifyVCRC(packet))
	// Output: LID 1 to LID 4, then a BTH; VCRC good: true
}
