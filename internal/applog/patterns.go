package applog

import (
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
)

// A pattern is one kind of line. The first that fits a line is taken.
type pattern struct {
	program string
	form    string // see form; some part of it must be 8 bytes of plain text
	*Meaning
}

const (
	nccl   = "NCCL"
	ucx    = "UCX"
	nvme   = "Linux nvme"
	opensm = "OpenSM"

	// Optional parts that several forms share.
	ncclParts = "?from peer {peer}?vendor err {vendor}?vendor_err={vendor}?qp_num={qp}?localGid {local}?remoteGids{remote}?hca {device}"
	ucxPeer   = "?rqpn {rqp}?rlid {lid}?dlid {lid}?dlid={lid}?dgid {remote}?dgid={remote}"
	qpParts   = "?on dev {device}?local GID {local}?remote GID {remote}"
	anyParts  = "?vendor_err={vendor}?vendor_err {vendor}?vendor err {vendor}?vend_err {hexvendor}?qp_num={qp}?qpn={qp}?qpn {qp}?on qp {qp}" +
		"?syndrome {vendor}?local_nic: {device}?peer_nic: {peer}"
	asyncParts = "?NET/IB : {device}:{n} ?event on {device}: ?for context {device}?QPN {qp}"
	controller = "?nvme {device}: "
)

var patterns = slices.Concat([]pattern{
	// NCCL and RCCL: net_ib.cc, ibvwrap.cc, bootstrap.cc and init.cc.
	{nccl, "Got completion from peer * with status={status}" + ncclParts, coded},
	{nccl, "Got completion from peer * with status={word}({status})" + ncclParts, coded},
	{nccl, "Got completion from peer * with error {status}" + ncclParts, coded},
	{nccl, "Got completion with error {status}" + ncclParts, coded},
	{nccl, "ibv_modify_qp failed*, retrying ", skip},
	{nccl, "ibv_modify_qp failed*timed out" + qpParts, rtrTimeout},
	{nccl, "ibv_modify_qp failed*No such device" + qpParts, is("ibv_modify_qp: no such device", "The GID index names no usable GID on that port. Check it against the port's GID table."+local)},
	{nccl, "ibv_modify_qp failed*unreachable" + qpParts, is("ibv_modify_qp: network is unreachable", "No route leads from the chosen GID to the peer's, so nothing was sent.", "wrong-gid")},
	{nccl, "ibv_modify_qp failed" + qpParts, is("ibv_modify_qp failed", "The driver refused the QP's attributes, most often the GID index, the MTU or the peer's address."+local)},
	{nccl, "NCCL INFO Bootstrap*Using *:{local}", tells},
	{nccl, "NET/IB : Using *; OOB *:{local}", tells},
	{nccl, " rank {rank} nranks {ranks} cudaDev", tells},
	{nccl, "Connection closed by remote peer {peername}", follows("NCCL: connection closed by remote peer", "Another rank's process ended. Its own log says why.")},
	{nccl, "ncclRemoteError", remoteError},
	{nccl, "remote process exited or there was a network error", remoteError},

	// PyTorch: ProcessGroupNCCL.cpp. DeepEP: deep_ep.cpp.
	{"PyTorch", "Watchdog caught collective operation timeout", follows("PyTorch watchdog timeout",
		"A collective did not finish in time, by default 10 minutes. Every rank that waited says so, whatever held it up: an RDMA error, or a rank that died or never made the call.", waiting...)},
	{"DeepEP", "DeepEP error: *timeout", follows("DeepEP timeout", "A peer's tokens never came. DeepEP does not poll for QP errors, so any silence can lie behind it, and so can a slow rank.", waiting...)},

	// UCX: ib_mlx5_log.c, ib_log.c, ib_device.c, ud_ep.c and ucp_worker.c. Open MPI: btl_openib_component.c.
	{ucx, " on {device}:{n}/{word} (synd {syndrome} vend {vendor} hw_synd ", coded},
	{ucx, "ib_mlx5_log.c:* QP {qp} wqe[" + ucxPeer, failedRequest},
	{ucx, " QP {qp} wqe[*[rqpn 0x" + ucxPeer, failedRequest},
	{ucx, "ibv_create_ah(*timed out" + ucxPeer, is("ibv_create_ah: connection timed out", "On RoCE, making an address handle looks up the peer's MAC address, and that got no answer.", unresolved...)},
	{ucx, "UD endpoint *unhandled timeout error", is("UCX UD timeout", "UCX resent a datagram until its own timer ran out. UCX sets up its connections over UD, so a wrong GID shows here first.", silence...)},
	{ucx, "Endpoint timeout", follows("UCX endpoint timeout", "UCX's name for a failed transport, most often retries that ran out. An earlier line may give the status and the QP.", waiting...)},
	{"Open MPI", "error polling * CQ with status *status number {status}?] from {host} to: {peername} ?vendor error {vendor}", coded},

	// rdma-core's mlx5 provider and examples, and perftest.
	{"mlx5", ": got completion with error:?mlx5: {anyhost}: got", cqeDump},
	{"perftest", "Failed status {status}: wr_id?syndrom {vendor}", coded},
	{"pingpong", "Failed status *({status}) for wr_id", coded},
	{"rping", "cq completion failed status {status}", coded},
	{"", "rdma_connect*Connection refused", is("rdma_connect: connection refused", "On iWARP, the peer's TCP refused the connection.", refused...)},
	{"", "rdma_connect*Connection timed out", is("rdma_connect: connection timed out", "On iWARP, the peer's TCP never answered.", unreachable...)},

	// SPDK: nvmf/rdma.c and nvmf/ctrlr.c.
	{"SPDK", "Error on CQ *status: ({status})", coded},
	{"SPDK", "Disconnecting host *due to keep alive timeout", keepAlive},

	// Linux: drivers/infiniband.
	{"Linux mlx5", "dump error cqe?infiniband {device}:", cqeDump},
	{"Linux mlx5", "WC error: {status}, Message?infiniband {device}:", cqeDump},
	{"Linux mlx5", "): syndrome {syndrome}, vendor syndrome {vendor}?infiniband {device}:", coded},
	{"Linux rxe", "non-flush error status = {status}?qp#{qp}", coded},
	{"Linux siw", "siw: got TERMINATE", is("siw: got TERMINATE", "The peer refused a message and closed the stream. The layer, type and code say why.",
		"iwarp-terminate", "remote-access-error", "receiver-not-ready", "invalid-request", "iwarp-framing-error")},
	{"Linux IPoIB", "multicast join failed", is("IPoIB multicast join failed",
		"The subnet administrator refused the join (status -22), often over the group's MTU or rate, or did not answer (-110). Without the broadcast group the interface stays down.", "mad-error", "mad-unanswered")},

	// Linux: drivers/nvme, net/sunrpc and Lustre's o2iblnd_cb.c.
	{nvme, ": new ctrl: *, addr {remote}:{port}" + controller, tells},
	{nvme, ": new ctrl: *, addr [{remote}]:{port}" + controller, tells},
	{nvme, "nvme nvme* for CQE *failed with status *({status})" + controller, coded},
	{nvme, "Connect rejected: status {reason}" + controller, reports(status.CMRejected)},
	{nvme, "CM error event {event}" + controller, coded},
	{nvme, "rdma connection establishment failed (-104)" + controller, is("nvme: connection failed with -104", "The target refused the connection, or its address did not resolve. The line before may say which.", slices.Concat(refused, unreachable, unresolved)...)},
	{nvme, "rdma connection establishment failed (-110)" + controller, is("nvme: connection failed with -110", "The target's address did not resolve, or it did not answer in time.", slices.Concat(unreachable, unresolved)...)},
	{nvme, "nvme nvme*QID {n} timeout, ", skip}, // a drive on PCIe
	{nvme, "nvme nvme*I/O *QID {n} timeout" + controller, commandTimeout},
	{nvme, "starting error recovery" + controller, recovery},
	{nvme, "failed nvme_keep_alive_end_io" + controller, recovery},
	{"Linux nvmet", "keep-alive timer ({n} seconds) expired", keepAlive},
	{"Linux nvmet", "nvmet_rdma: *failed with status *({status})", coded},
	{"Linux NFS", "nfs: server {peername} not responding", commandTimeout},
	{"Linux NFS", "rpcrdma: *({status}/{vendor})", coded},
	{"Linux NFS", "svcrdma: *({status}/{vendor})", coded},
	{"Lustre", "Timed out RDMA with {remote}@", lustreTimeout},
	{"Lustre", "Timed out tx for {remote}@", lustreTimeout},
	{"Lustre", "Timed out tx: ", lustreTimeout},

	// OpenSM.
	{opensm, "ERR 5411: DR SMP", is("OpenSM ERR 5411", "An SMP on a directed route got no answer after its retries. The next lines give the route.", unanswered...)},
	{opensm, "ERR 5410: Send completed", is("OpenSM ERR 5410", "A management request to a LID got no answer after its retries.", unanswered...)},
	{opensm, "Initial path = {route}", adds},
	{opensm, "ERR 3113", follows("OpenSM ERR 3113", "An SMP got no answer. This repeats ERR 5411 with the attribute; the route is in the line between them.", unanswered...)},
	{opensm, "ERR 3120", follows("OpenSM ERR 3120", "An SMP got no answer. OpenSM suggests the M_Key for every such timeout; only trap 256 confirms it.", unanswered...)},
	{opensm, "ERR 3111", is("OpenSM ERR 3111", "A node answered an SMP with an error status.", "mad-error", "mad-loss")},
	{opensm, "ERR 0F10", follows("OpenSM ERR 0F10", "A port refused Set(PortInfo). A resend of a Set that had already worked does that too.", "mad-error", "mad-loss")},
	{opensm, "ERR 3315?for node {guid} ({name})", follows("OpenSM ERR 3315", "A switch port has a link, and the node behind it does not answer.", unanswered...)},
	{opensm, "ERR 0D01", is("OpenSM ERR 0D01", "Two nodes have the same GUID, or one was moved during the sweep. The subnet does not come up while it lasts.", "duplicate-guid")},
	{opensm, "ERR 1B10?from port {guid} ({name})", is("OpenSM ERR 1B10", "A port asked to join a multicast group that does not exist, and not as a member that may create it.", "mad-error")},
	{opensm, "ERR 1B11?Port {guid} ({name})", is("OpenSM ERR 1B11", "A port asked to join a multicast group that does not exist, and gave too little to create it.", "mad-error")},
	{opensm, "ERR 1B12?port {guid} ({name})", is("OpenSM ERR 1B12", "A port may not join a multicast group: it asked for, or can only do, another MTU, rate, P_Key or Q_Key than the group's.", "mad-error")},
	{opensm, "Generic Notice type:{n} num:128 ?from LID:{lid}", linkTrap},
	{opensm, "Generic Notice type:{n} num:129 ?from LID:{lid}", errorTrap},
	{opensm, "Generic Notice type:{n} num:130 ?from LID:{lid}", errorTrap},
	{opensm, "Generic Notice type:{n} num:131 ?from LID:{lid}", errorTrap},
	{opensm, "Generic Notice type:{n} num:256 ?from LID:{lid}", keyTrap},
	{opensm, "SM class trap {n}: *Path = {route}", adds},
	{opensm, "Removed port with GUID:{guid} LID range [{lid}, {n}] of node:{name}", follows("OpenSM removed a port", "A sweep no longer reached the port, so paths to it are refused from now on.", "mad-unanswered", "mad-error")},
	{opensm, "] 0x01 -> *: ERR {word}: ", is("OpenSM error", "An error of OpenSM that is not known here. Go by its words.", "mad-unanswered", "mad-error")},
},
	// libibverbs' asynchronous events, by name and as ibv_event_type_str words them.
	async("QP_ACCESS_ERR", "local access violation work queue error", means("This side refused a request from its peer, usually for its key or range, and the QP failed.", "remote-access-error", "path-mtu-mismatch")),
	async("QP_REQ_ERR", "invalid request local work queue error", means("This side refused a request from its peer as invalid, and the QP failed.", "invalid-request", "path-mtu-mismatch", "read-depth-exceeded")),
	async("QP_FATAL", "local work queue catastrophic error", means("The QP failed in a way that no completion could report.", "remote-operation-error")),
	async("DEVICE_FATAL", "local catastrophic error", means("The adapter failed; read the kernel's log. Its peers see only silence.", "no-response", "path-blocked")),
	async("CQ_ERR", "CQ error", means("A completion queue overflowed, and its QPs failed. Their peers see only silence.", "no-response", "peer-qp-silent")),
	async("PORT_ERR", "port error", means("The link went down. Every QP on the port falls silent at once.", "no-response", "path-blocked", "link-flapping")),
	async("GID_CHANGE", "GID table change", means("An address of the port came or went. QPs that use a GID which moved or vanished break.", "no-response", "wrong-gid", "path-blocked")),
	async("CLIENT_REREGISTER", "client reregistration", Meaning{Text: "The subnet manager restarted or took over, and asks for its subscriptions again. This is usually harmless.", role: Notice}),
	statusPatterns(),
)

// What a line means if it has no term of its own.
var (
	coded = &Meaning{}              // its form has the status
	adds  = &Meaning{role: sequel}  // it continues the error before it
	tells = &Meaning{role: fact}    // it names an address or a rank
	skip  = &Meaning{role: ignored} // it is no error
)

// Meanings that several lines share.
var (
	cqeDump        = is("mlx5 error CQE", "A work request failed. The last of the four rows that follow holds its status and its QP, so give them too.", slices.Concat(silence, []string{"remote-access-error", "invalid-request", "receiver-not-ready"})...)
	failedRequest  = &Meaning{Term: "UCX failed request", Text: "The request that failed, with its QP and its peer. The line before it has the status.", Checks: cqeDump.Checks, role: sequel}
	rtrTimeout     = is("ibv_modify_qp: connection timed out", "On RoCE, moving a QP to RTR looks up the peer's MAC address, and that got no answer.", unresolved...)
	remoteError    = follows("ncclRemoteError", "NCCL's summary of a failed completion or of a peer that went away. NCCL_DEBUG=WARN prints the error itself.", waiting...)
	commandTimeout = is("command timeout", "A storage command got no reply in time. A capture shows whether the network delivered it.", waiting...)
	keepAlive      = is("NVMe keep-alive timeout", "No Keep Alive command reached the target in time, so it dropped the host.", waiting...)
	recovery       = follows("NVMe error recovery", "The host gave up the controller's queues after an error, and connects again.", waiting...)
	lustreTimeout  = is("Lustre RDMA timeout", "A queued or sent message passed its deadline. With c: 0 it was waiting for the peer's credits.", waiting...)
	linkTrap       = is("trap 128", "A link of the switch at that LID went down or came up. Many from one switch mean a flapping link.", "link-flapping", "mad-unanswered", "no-response", "path-blocked")
	errorTrap      = is("traps 129 to 131", "A port at that LID passed its threshold of link errors or buffer overruns, or had no flow-control update in time.", "port-errors")
	keyTrap        = is("trap 256", "The node at that LID got an SMP with the wrong M_Key, and may drop all such.", "mkey-mismatch", "mad-unanswered")
)

func is(term, text string, checks ...string) *Meaning {
	return &Meaning{Term: term, Text: text, Checks: checks}
}

func follows(term, text string, checks ...string) *Meaning {
	return &Meaning{Term: term, Text: text, Checks: checks, role: Echo}
}

func reports(c status.Code) *Meaning { return &Meaning{Status: c} }

func async(name, wording string, m Meaning) []pattern {
	m.Term = "IBV_EVENT_" + name
	if !strings.Contains(wording, "work queue") { // other programs have a "port error" too
		wording = "async* " + wording
	}
	return []pattern{
		{"", wording + asyncParts, &m},
		{"", m.Term + asyncParts, &m},
		{"", "IB_EVENT_" + name + asyncParts, &m},
	}
}

// statusPatterns finds a status in any program's line, by name or by wording.
func statusPatterns() (all []pattern) {
	// Programs that have nothing to do with RDMA use these words too.
	common := []status.Code{status.WCRemAbortErr, status.WCFatalErr, status.WCGeneralErr, status.WCRespTimeoutErr, status.WCBadRespErr}
	for c := range status.All() {
		var forms []string
		switch {
		case c == status.WCSuccess || ofStatus[c].Text == "":
		case c.IsEvent():
			forms = []string{c.Name() + "?status {reason}?status = {reason}?status={reason}?, error {reason}?error: {reason}"}
		default:
			forms = []string{c.Name() + anyParts, strings.Replace(c.Name(), "IBV_", "IB_", 1) + anyParts}
			if !slices.Contains(common, c) {
				forms = append(forms, c.Text()+anyParts)
			}
			if c.KernelText() != c.Text() {
				forms = append(forms, c.KernelText()+" ({status})"+anyParts)
			}
		}
		for _, form := range forms {
			all = append(all, pattern{"", form, reports(c)})
		}
	}
	return all
}

// Terms returns the meaning of every line that has a term of its own.
func Terms() (all []Meaning) {
	for _, p := range patterns {
		if p.Term != "" && !slices.ContainsFunc(all, func(m Meaning) bool { return m.Term == p.Term }) {
			all = append(all, *p.Meaning)
		}
	}
	return all
}
