package layers_test

import (
	"encoding"
	"strings"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// A builder makes a value from random bytes, and an InfiniBand packet that holds it.
type builder func(t *testing.T, noise []byte) (any, stack)

const pathFields = `X_locallid=P.LocalLID X_remotelid=P.RemoteLID X_localgid=P.LocalGID X_remotegid=P.RemoteGID
	X_tfcclass=P.TrafficClass X_hoplim=P.HopLimit X_sl=P.SL
	X_subnetlocal=P.SubnetLocal X_localacktout=P.ACKTimeout `

const selectedFields = " MTUSelector MTU RateSelector Rate packetlifetimeselector=LifeTimeSelector packetlifetime=LifeTime"

// tshark 4.0 has no fields for MRA, SIDR, LAP, APR, ECE, XRCETH and FETH. It looks
// for an RDETH eight bytes late, and misreads a REQ's flow label and rate.
var subjects = []struct {
	build          builder
	prefix, fields string
}{
	{localRoute, "lrh.", "VL lver=Version SL lnh=NextHeader DLID SLID pktlen=PacketLength"},
	{globalRoute, "grh.", "ipver=Version tclass=TrafficClass FlowLabel paylen=PayloadLength nxthdr=NextHeader hoplmt=HopLimit SGID DGID"},
	{transport(0x04), "bth.", "Opcode se=SolicitedEvent m=MigReq padcnt=PadCount tver=Version p_key=PKey DestQP a=AckReq PSN"},
	{transport(0x0B), "", "reth.va=RETH.Address reth.r_key=RETH.RKey reth.dmalen=RETH.Length ImmDt"},
	{transport(0x12), "", "AETH.Syndrome AETH.MSN atomicacketh.origremdt=AtomicAckETH.Original"},
	{transport(0x13), "", "reth.va=AtomicETH.Address reth.r_key=AtomicETH.RKey atomiceth.swapdt=AtomicETH.SwapAdd atomiceth.cmpdt=AtomicETH.Compare"},
	{transport(0x17), "", "ieth=IETH.RKey"},
	{transport(0x64), "", "deth.q_key=DETH.QKey deth.srcqp=DETH.SourceQP"},
	{header, "mad.", "BaseVersion mgmtclass=Class ClassVersion Method Status ClassSpecific TransactionID attributeid=Attribute attributemodifier=Modifier"},
	{message(cm.AttrREQ), "cm.req.", `=LocalCommID ServiceID LocalCAGUID LocalQKey LocalQPN responderres=ResponderResources LocalEECN
		initdepth=InitiatorDepth RemoteEECN remoteresptout=RemoteCMTimeout transpsvctype=Transport e2eflowctrl=FlowControl
		startpsn=StartingPSN localresptout=LocalCMTimeout retrcount=RetryCount PKey pppmtu=MTU rdcexist=RDCExists
		rnrretrcount=RNRRetryCount maxcmretr=MaxCMRetries SRQ ext_transport=ExtendedTransport private=PrivateData ` +
		strings.NewReplacer("X_", "prim_", "P.", "Primary.").Replace(pathFields) +
		strings.NewReplacer("X_", "alt_", "P.", "Alternate.").Replace(pathFields)},
	{message(cm.AttrREP), "cm.rep.", `=LocalCommID RemoteCommID LocalQKey LocalQPN LocalEECN startpsn=StartingPSN
		respres=ResponderResources initdepth=InitiatorDepth tgtackdelay=TargetACKDelay failoveracc=Failover
		e2eflowctrl=FlowControl rnrretrcount=RNRRetryCount SRQ LocalCAGUID private=PrivateData`},
	{message(cm.AttrRTU), "cm.rtu.", "LocalCommID RemoteCommID private=PrivateData"},
	{message(cm.AttrREJ), "cm.rej.", "LocalCommID RemoteCommID msgrej=Subject Reason private=PrivateData"},
	{message(cm.AttrDREQ), "cm.", "dreq.localcommid=LocalCommID dreq.remotecommid=RemoteCommID req.remoteqpneecn=RemoteQPN dreq.private=PrivateData"},
	{message(cm.AttrDREP), "cm.drsp.", "LocalCommID RemoteCommID private=PrivateData"},
	{body(mad.ClassSMPDirected, 0xFF00, new(mad.SMP)), "", `smplid.mkey=MKey smpdirected.drslid=DrSLID smpdirected.drdlid=DrDLID
		smpdirected.initialpath=InitialPath smpdirected.returnpath=ReturnPath`},
	{body(mad.ClassSA, mad.AttrPathRecord, new(mad.SA)), "", `rmpp.rmppversion=RMPP.Version rmpp.rmpptype=RMPP.Type
		rmpp.rmppstatus=RMPP.Status rmpp.segmentnumber=RMPP.Segment rmpp.payloadlength=RMPP.Length
		sa.smkey=SMKey sa.attributeoffset=AttributeOffset sa.componentmask=ComponentMask`},
	{body(mad.ClassPerformance, mad.AttrPortCounters, new(mad.PortCounters)), "portcounters.", `PortSelect CounterSelect
		symbolerrorcounter=SymbolErrors linkerrorrecoverycounter=LinkErrorRecoveries linkdownedcounter=LinkDowned
		portrcverrors=RcvErrors portrcvremotephysicalerrors=RcvRemotePhysicalErrors portrcvswitchrelayerrors=RcvSwitchRelayErrors
		portxmitdiscards=XmitDiscards portxmitconstrainterrors=XmitConstraintErrors portrcvconstrainterrors=RcvConstraintErrors
		LocalLinkIntegrityErrors excessivebufferoverrunerrors=ExcessiveBufferOverruns VL15Dropped
		portxmitdata=XmitData portrcvdata=RcvData portxmitpkts=XmitPackets portrcvpkts=RcvPackets`},
	{record(mad.ClassSMP, mad.AttrNodeInfo, new(mad.NodeInfo)), "nodeinfo.", `BaseVersion ClassVersion nodetype=Type NumPorts
		SystemImageGUID NodeGUID PortGUID PartitionCap DeviceID Revision localportnum=LocalPort VendorID`},
	{record(mad.ClassSMP, mad.AttrSMInfo, new(mad.SMInfo)), "sminfo.", "GUID sm_key=SMKey actcount=ActivityCount Priority smstate=State"},
	{record(mad.ClassSMP, mad.AttrNotice, new(mad.Notice)), "notice.", `isgeneric=Generic Type producertypevendorid=Producer
		trapnumberdeviceid=Trap IssuerLID noticetoggle=Toggle noticecount=Count`},
	{record(mad.ClassSMP, mad.AttrPortInfo, new(mad.PortInfo)), "portinfo.", `m_key=MKey guid=GIDPrefix LID MasterSMLID CapabilityMask
		DiagCode m_keyleaseperiod=MKeyLeasePeriod localportnum=LocalPort LinkWidthEnabled LinkWidthSupported LinkWidthActive
		LinkSpeedSupported portstate=State portphysicalstate=PhysicalState LinkDownDefaultState m_keyprotectbits=MKeyProtectBits LMC
		LinkSpeedActive LinkSpeedEnabled NeighborMTU MasterSMSL VLCap InitType VLHighLimit VLArbitrationHighCap VLArbitrationLowCap
		InitTypeReply MTUCap VLStallCount HOQLife OperationalVLs partitionenforcementinbound=EnforcePKeyInbound
		partitionenforcementoutbound=EnforcePKeyOutbound FilterRawInbound FilterRawOutbound m_keyviolations=MKeyViolations
		p_keyviolations=PKeyViolations q_keyviolations=QKeyViolations GUIDCap ClientReregister SubnetTimeout
		resptimevalue=ResponseTime LocalPhyErrors OverrunErrors MaxCreditHint LinkRoundTripLatency`},
	{record(mad.ClassSA, mad.AttrPathRecord, new(mad.PathRecord)), "pathrecord.", `DGID SGID DLID SLID RawTraffic FlowLabel HopLimit
		tclass=TrafficClass Reversible numbpath=NumPaths p_key=PKey SL Preference` + selectedFields},
	{record(mad.ClassSA, mad.AttrMCMemberRecord, new(mad.MCMemberRecord)), "mcmemberrecord.", `MGID PortGID q_key=QKey MLID
		tclass=TrafficClass p_key=PKey SL FlowLabel HopLimit Scope JoinState ProxyJoin` + selectedFields},
	{record(mad.ClassSA, mad.AttrServiceRecord, new(mad.ServiceRecord)), "linkrecord.",
		"serviceid=ID servicegid=GID servicep_key=PKey servicelease=Lease servicekey=Key"},
}

func randomize[L layertest.Layer](t *testing.T, l L, noise []byte) L {
	if err := l.DecodeFromBytes(noise, nil); err != nil {
		t.Fatal(err)
	}
	return l
}

func local(s ...gopacket.SerializableLayer) stack { return append(fabrics[0].headers(), s...) }

func localRoute(t *testing.T, noise []byte) (any, stack) {
	l := randomize(t, new(lrh.LRH), noise)
	l.NextHeader, l.NoVCRC = lrh.NextBTH, false
	return l, stack{l, new(bth.BTH)}
}

func globalRoute(t *testing.T, noise []byte) (any, stack) {
	g := randomize(t, new(grh.GRH), noise)
	g.NextHeader = grh.NextBTH
	return g, stack{&lrh.LRH{NextHeader: lrh.NextGRH}, g, new(bth.BTH)}
}

func transport(opcode byte) builder {
	return func(t *testing.T, noise []byte) (any, stack) {
		noise[0] = opcode
		b := randomize(t, new(bth.BTH), noise)
		return b, local(b, gopacket.Payload(b.Payload))
	}
}

func header(t *testing.T, noise []byte) (any, stack) {
	m := randomize(t, new(mad.MAD), noise)
	m.Class = mad.ClassBaseboard
	return m, local(datagram(m, gopacket.Payload{})...)
}

func message(a mad.Attribute) builder { return body(mad.ClassCM, a, cm.New(a)) }

func body(class mad.Class, a mad.Attribute, like layertest.Layer) builder {
	return func(t *testing.T, noise []byte) (any, stack) {
		l := randomize(t, layertest.New(like), noise)
		if sa, ok := l.(*mad.SA); ok {
			sa.RMPP.Type = mad.RMPPData
		}
		return l, response(class, a, l)
	}
}

func response(class mad.Class, a mad.Attribute, l layertest.Layer) stack {
	return local(datagram(&mad.MAD{BaseVersion: 1, Class: class, Method: mad.MethodGetResp, Attribute: a}, l)...)
}

func record(class mad.Class, a mad.Attribute, like interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}) builder {
	return func(t *testing.T, noise []byte) (any, stack) {
		value := layertest.New(like)
		if err := value.UnmarshalBinary(noise); err != nil {
			t.Fatal(err)
		}
		data, err := value.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if class == mad.ClassSA {
			return value, response(class, a, &mad.SA{Data: data})
		}
		return value, response(class, a, &mad.SMP{Data: data})
	}
}
