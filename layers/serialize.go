package layers

import (
	"errors"
	"slices"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Serialize is gopacket.SerializeLayers for RDMA packets: with ComputeChecksums,
// the ICRC and the VCRC come out right on every fabric.
//
// An LRH or a GRH sees to that itself. RoCE v2 needs this function, because its
// ICRC covers the IP and UDP headers while the UDP checksum covers the ICRC.
// Serialize also tells each UDP layer of the IP layer before it.
func Serialize(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions, stack ...gopacket.SerializableLayer) error {
	if opts.ComputeChecksums {
		if err := linkUDPToIP(stack); err != nil {
			return err
		}
		if err := setRoCEv2ICRC(buf, opts, stack); err != nil {
			return err
		}
	}
	return gopacket.SerializeLayers(buf, opts, stack...)
}

func linkUDPToIP(stack []gopacket.SerializableLayer) error {
	for i := 1; i < len(stack); i++ {
		udp, isUDP := stack[i].(*golayers.UDP)
		if ip, isIP := stack[i-1].(gopacket.NetworkLayer); isUDP && isIP {
			if err := udp.SetNetworkLayerForChecksum(ip); err != nil {
				return err
			}
		}
	}
	return nil
}

// setRoCEv2ICRC finds the ICRC by a trial serialization from the IP header on.
func setRoCEv2ICRC(buf gopacket.SerializeBuffer, opts gopacket.SerializeOptions, stack []gopacket.SerializableLayer) error {
	at := slices.IndexFunc(stack, func(l gopacket.SerializableLayer) bool {
		_, ok := l.(*bth.BTH)
		return ok
	})
	if at < 2 || stack[at-1].LayerType() != golayers.LayerTypeUDP {
		return nil
	}
	var framing bth.Framing
	switch stack[at-2].LayerType() {
	case golayers.LayerTypeIPv4:
		framing = bth.FromIPv4
	case golayers.LayerTypeIPv6:
		framing = bth.FromIPv6
	default:
		return errors.New("layers: the ICRC needs an IP header directly before the UDP header")
	}
	if err := gopacket.SerializeLayers(buf, opts, stack[at-2:]...); err != nil {
		return err
	}
	icrc, ok := new(bth.Checksummer).Compute(framing, buf.Bytes())
	if !ok {
		return errors.New("layers: the IPv4 header length is wrong, so there is no ICRC")
	}
	stack[at].(*bth.BTH).ICRC = icrc
	return nil
}
