package cm_test

import (
	"fmt"
	"log"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// A REJ is written behind its MAD header, whose attribute tells a reader which message to expect.
func Example() {
	sent := &cm.REJ{Reason: cm.RejectInvalidServiceID}
	buf := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{}, cm.Header(sent, 1), sent); err != nil {
		log.Fatal(err)
	}
	var header mad.MAD
	if err := header.DecodeFromBytes(buf.Bytes(), gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	message := cm.New(header.Attribute)
	if err := message.DecodeFromBytes(header.Payload, gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	if rej, ok := message.(*cm.REJ); ok {
		fmt.Println("rejected:", rej.Reason)
	}
	// Output: rejected: invalid service ID
}
