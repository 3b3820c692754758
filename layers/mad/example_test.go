package mad_test

import (
	"fmt"
	"log"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// An attribute's number means something only within its class.
func Example() {
	packet := make([]byte, mad.Len)
	packet[1], packet[3], packet[17] = 0x81, 0x01, 0x11 // class, method and attribute
	var header mad.MAD
	if err := header.DecodeFromBytes(packet, gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v(%s), an SMP: %t\n", header.Method, header.AttributeName(), header.Class.IsSMP())
	// Output: Get(NodeInfo), an SMP: true
}
