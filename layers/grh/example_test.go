package grh_test

import (
	"fmt"
	"log"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// A GRH is written and read back.
func Example() {
	sent := &grh.GRH{Version: grh.Version, NextHeader: grh.NextBTH, HopLimit: 64, DGID: ib.GID{0xFE, 0x80, 15: 2}}
	buf := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{}, sent); err != nil {
		log.Fatal(err)
	}
	var header grh.GRH
	if err := header.DecodeFromBytes(buf.Bytes(), gopacket.NilDecodeFeedback); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("to %v, hop limit %d\n", header.DGID, header.HopLimit)
	// Output: to fe80::2, hop limit 64
}
