package device

import "fmt"

const (
	mirrorAdvice = "mirror its switch port to another interface, and capture there"
	mlx4Option   = `the module option "mlx4_core log_num_mgm_entry_size=-1"`
	bnxtNeeds    = "firmware with the roce_mirror capability, and a kernel and rdma-core from late 2025"
)

func (p *Port) software() bool { return p.Driver == "rxe" || p.Driver == "siw" }

// choose sets the method. Only trying shows for sure whether an adapter can sniff.
func (p *Port) choose() {
	switch {
	case p.software():
		p.Method, p.Advice = Socket, "a packet socket on "+p.Interface
	case p.Driver == "mlx5_core" && p.Link == InfiniBand:
		p.Method, p.Advice = Ibdump, "only ibdump can tell this adapter's firmware to sniff InfiniBand: "+p.ibdumpCommand()
	case p.IWARP:
		p.Method, p.Advice = Mirror, "iWARP adapters have no sniffer; "+mirrorAdvice
	case p.Driver == "mlx5_core":
		p.Method, p.Advice = Verbs, "a sniffer QP"
	case p.Driver == "mlx4_core":
		p.Method, p.Advice = Verbs, "a sniffer QP, given "+p.mlx4Needs()
	case p.Driver == "bnxt_en":
		p.Method, p.Advice = Verbs, "a sniffer QP, given "+bnxtNeeds
	default:
		p.Method, p.Advice = Verbs, "a sniffer QP, if the driver has one, which few do; otherwise "+mirrorAdvice
	}
}

func (p *Port) mlx4Needs() string {
	if p.Link == InfiniBand {
		return mlx4Option + ", SR-IOV turned off, and firmware 2.33.5000 or later"
	}
	return mlx4Option
}

func (p *Port) ibdumpCommand() string {
	return fmt.Sprintf("ibdump -d %s -i %d -w - | ibdump-analyze live -i -", p.Device, p.Number)
}

// cure says what to do once the adapter has refused the sniffer.
func (p *Port) cure() string {
	switch {
	case p.software():
		return fmt.Sprintf("%s is software and has no sniffer, but its packets cross %s; leave out --source to capture there", p.Driver, p.Interface)
	case p.Method != Verbs:
		return p.Advice
	case p.Driver == "mlx4_core":
		return "it needs " + p.mlx4Needs() + "; reload the driver after a change"
	case p.Driver == "mlx5_core":
		return "capture on the physical function if this is a virtual one, update the firmware, or " + mirrorAdvice
	case p.Driver == "bnxt_en":
		return "it needs " + bnxtNeeds + "; otherwise " + mirrorAdvice
	}
	return mirrorAdvice
}
