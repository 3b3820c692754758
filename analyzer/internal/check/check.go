// Package check says what the tracker's records mean.
//
// Checks are pure functions of an episode and of facts that tracking has
// gathered; none reads another's findings. Where one symptom has several
// possible causes there is an ordered list of explanations, and the first that
// the packets prove wins. [Judge] decides which symptoms are only the effects
// of others, and [Groups] joins the findings that share a cause.
//
// Each check has a file of its name. What several explanations share is in
// setup.go, silence.go, refusal.go and slowness.go. The files iwarp_*.go hold
// iWARP's forms of the checks, and far_*.go what a second capture adds.
package check

// Name identifies a check. Names are part of the JSON contract.
type Name string

// The checks. internal/output/explain has a page for each.
const (
	NeighborUnresolved   Name = "neighbor-unresolved"
	NoListener           Name = "no-listener"
	ConnectRejected      Name = "connect-rejected"
	ConnectUnanswered    Name = "connect-unanswered"
	AcceptDelayed        Name = "accept-delayed"
	HandshakeIncomplete  Name = "handshake-incomplete"
	HandshakeRetried     Name = "handshake-retried"
	DisconnectUnanswered Name = "disconnect-unanswered"
	ConnectionUnused     Name = "connection-unused"
	RiskyParameters      Name = "risky-parameters"
	MADUnanswered        Name = "mad-unanswered"
	MADError             Name = "mad-error"

	NoResponse     Name = "no-response"
	MTUBlackHole   Name = "mtu-black-hole"
	GRHMismatch    Name = "grh-mismatch"
	WrongGID       Name = "wrong-gid"
	HopLimitTooLow Name = "hop-limit-too-low"
	PKeyMismatch   Name = "pkey-mismatch"
	WrongNextHop   Name = "wrong-next-hop"
	ICRCError      Name = "icrc-error"
	PathBlocked    Name = "path-blocked"
	ECMPPathDead   Name = "ecmp-path-dead"
	PeerQPSilent   Name = "peer-qp-silent"

	ReceiverNotReady     Name = "receiver-not-ready"
	RemoteAccessError    Name = "remote-access-error"
	PathMTUMismatch      Name = "path-mtu-mismatch"
	ReadDepthExceeded    Name = "read-depth-exceeded"
	InvalidRequest       Name = "invalid-request"
	RemoteOperationError Name = "remote-operation-error"
	PSNMismatch          Name = "psn-mismatch"
	IWARPTerminate       Name = "iwarp-terminate"
	IWARPFramingError    Name = "iwarp-framing-error"
	ConnectionAborted    Name = "connection-aborted"

	PacketLoss           Name = "packet-loss"
	Reordering           Name = "reordering"
	ACKTimeoutTooShort   Name = "ack-timeout-too-short"
	CreditStall          Name = "credit-stall"
	Congestion           Name = "congestion"
	PFCPause             Name = "pfc-pause"
	TrafficClassMismatch Name = "traffic-class-mismatch"
	CommandUnanswered    Name = "command-unanswered"

	CaptureLoss       Name = "capture-loss"
	CaptureDuplicates Name = "capture-duplicates"
	CaptureOneWay     Name = "capture-one-way"
	CaptureTruncated  Name = "capture-truncated"
	NoRDMATraffic     Name = "no-rdma-traffic"
)

// All lists every check.
var All = []Name{
	NeighborUnresolved, NoListener, ConnectRejected, ConnectUnanswered, AcceptDelayed, HandshakeIncomplete,
	HandshakeRetried, DisconnectUnanswered, ConnectionUnused, RiskyParameters, MADUnanswered, MADError,

	NoResponse, MTUBlackHole, GRHMismatch, WrongGID, HopLimitTooLow, PKeyMismatch, WrongNextHop, ICRCError,
	PathBlocked, ECMPPathDead, PeerQPSilent,

	ReceiverNotReady, RemoteAccessError, PathMTUMismatch, ReadDepthExceeded, InvalidRequest, RemoteOperationError,
	PSNMismatch, IWARPTerminate, IWARPFramingError, ConnectionAborted,

	PacketLoss, Reordering, ACKTimeoutTooShort, CreditStall, Congestion, PFCPause, TrafficClassMismatch, CommandUnanswered,

	CaptureLoss, CaptureDuplicates, CaptureOneWay, CaptureTruncated, NoRDMATraffic,
}

// firstProven returns the finding of the first explanation that holds, or nil.
func firstProven[Case any](c Case, explanations []func(Case) *Finding) *Finding {
	for _, explain := range explanations {
		if f := explain(c); f != nil {
			return f
		}
	}
	return nil
}
