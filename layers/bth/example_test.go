package bth_test

import (
	"fmt"
	"log"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// An ACK, from its BTH to its ICRC.
func Example() {
	packet := []byte{
		0x11, 0x40, 0xFF, 0xFF, 0x00, 0x87, 0x04, 0x08, 0x00, 0xD4, 0x0A, 0x55, // BTH
		0x1F, 0x00, 0x00, 0x01, // AETH
		0xA8, 0x03, 0x55, 0x50, // ICRC
	}
	var header bth.BTH
	if err := header.DecodeFromBytes(packet, gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	_, given := header.AETH.Syndrome.Credits()
	fmt.Printf("QP %v, PSN %v, ACK: %t, credits given: %t\n", header.DestQP, header.PSN, header.AETH.Syndrome.IsACK(), given)
	// Output: QP 0x870408, PSN 0xd40a55, ACK: true, credits given: false
}
