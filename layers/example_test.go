package layers_test

import (
	"fmt"
	"log"
	"os"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// Plain gopacket finds the connection request in a capture.
func Example() {
	layers.Register()

	file, err := os.Open("../testdata/pcaps/cm-no-listener/client.pcap")
	if err != nil {
		log.Fatal(err)
	}
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	for packet := range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() {
		if req, ok := packet.Layer(cm.LayerTypeREQ).(*cm.REQ); ok {
			ip, _, _ := req.IPHeader()
			fmt.Printf("%v asks %v for %v (%v, MTU %v)\n", ip.Src, ip.Dst, req.ServiceID, req.Transport, req.MTU)
		}
		if rej, ok := packet.Layer(cm.LayerTypeREJ).(*cm.REJ); ok {
			fmt.Println("rejected:", rej.Reason)
		}
	}
	// Output:
	// 192.0.2.1 asks 192.0.2.2 for TCP port 7471 (RC, MTU 1024)
	// rejected: invalid service ID
}

// An InfiniBand ACK, with its length, ICRC and VCRC filled in.
func ExampleSerialize() {
	buf := gopacket.NewSerializeBuffer()
	err := layers.Serialize(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		&lrh.LRH{NextHeader: lrh.NextBTH, DLID: 4, SLID: 1},
		&bth.BTH{
			Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), MigReq: true, PKey: 0xFFFF, DestQP: 0x870408, PSN: 0xD40A55,
			AETH: bth.AETH{Syndrome: bth.ACKNoCredits, MSN: 1},
		})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x\n", buf.Bytes())
	// Output: 00020004000700011140ffff0087040800d40a551f000001a80355503081
}
