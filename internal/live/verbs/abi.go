//go:build linux && (amd64 || arm64) && !noverbs

package verbs

// These types mirror <infiniband/verbs.h>. A tag names the C member, and a test
// holds each against the header. Types named "...Head" cover only the start of a
// structure that the library allocates.

// spare ends each structure that the library fills. They grow with the library,
// and providers before rdma-core 33 write past the size that they are told.
type spare [1024]byte

type ibvContext struct {
	_           [12]uintptr
	pollCQ      uintptr `c:"ops.poll_cq"`
	reqNotifyCQ uintptr `c:"ops.req_notify_cq"`
	_           [13]uintptr
	postRecv    uintptr `c:"ops.post_recv"`
	_           [5]uintptr
	_           int32
	asyncFD     int32 `c:"async_fd"`
	_           [8 + mutexSize]byte
	abiCompat   uintptr `c:"abi_compat"`
}

// verbsContextTail is the end of struct verbs_context, which grows at the front.
// The header's inline functions call through it, so they have no symbols.
type verbsContextTail struct {
	queryRTValues uintptr `c:"query_rt_values"`
	createCQEx    uintptr `c:"create_cq_ex"`
	_             uintptr
	queryDeviceEx uintptr `c:"query_device_ex"`
	destroyFlow   uintptr `c:"ibv_destroy_flow"`
	_             uintptr
	createFlow    uintptr `c:"ibv_create_flow"`
	_             [8]uintptr
	size          uintptr    `c:"sz"`
	context       ibvContext `c:"context"`
}

type deviceAttr struct {
	_      [132]byte
	maxCQE int32 `c:"max_cqe"`
	_      [91]byte
	ports  uint8 `c:"phys_port_cnt"`
	_      spare
}

type deviceAttrEx struct {
	_             [264]byte
	timestampMask uint64 `c:"completion_timestamp_mask"`
	clockKHz      uint64 `c:"hca_core_clock"`
	_             spare
}

type portAttr struct {
	state     uint32 `c:"state"`
	_         uint32
	activeMTU uint32 `c:"active_mtu"`
	_         [34]byte
	linkLayer uint8 `c:"link_layer"`
	_         spare
}

type compChannelHead struct {
	_  uintptr
	fd int32 `c:"fd"`
}

type mrHead struct {
	_    [36]byte
	lkey uint32 `c:"lkey"`
}

type cqInitAttrEx struct {
	entries uint32 `c:"cqe"`
	_       uintptr
	channel uintptr `c:"channel"`
	_       uint32
	wcFlags uint64 `c:"wc_flags"`
	_       [16]byte
}

type cqExHead struct {
	_             [32 + mutexSize + condSize + 12]byte
	status        uint32  `c:"status"`
	id            uint64  `c:"wr_id"`
	startPoll     uintptr `c:"start_poll"`
	nextPoll      uintptr `c:"next_poll"`
	endPoll       uintptr `c:"end_poll"`
	_             [2]uintptr
	readByteLen   uintptr `c:"read_byte_len"`
	_             [7]uintptr
	readTimestamp uintptr `c:"read_completion_ts"`
}

type pollCQAttr struct {
	_ uint32
}

type valuesEx struct {
	mask        uint32 `c:"comp_mask"`
	seconds     int64  `c:"raw_clock.tv_sec"`
	nanoseconds int64  `c:"raw_clock.tv_nsec"`
	_           spare
}

type qpInitAttr struct {
	_          uintptr
	sendCQ     uintptr `c:"send_cq"`
	recvCQ     uintptr `c:"recv_cq"`
	_          uintptr
	maxSendWR  uint32 `c:"cap.max_send_wr"`
	maxRecvWR  uint32 `c:"cap.max_recv_wr"`
	maxSendSGE uint32 `c:"cap.max_send_sge"`
	maxRecvSGE uint32 `c:"cap.max_recv_sge"`
	_          uint32
	qpType     uint32 `c:"qp_type"`
	_          spare
}

type qpAttr struct {
	state uint32 `c:"qp_state"`
	_     [3]uint32
	qkey  uint32 `c:"qkey"`
	_     [109]byte
	port  uint8 `c:"port_num"`
	_     uint64
}

type flowAttr struct {
	_    uint32
	kind uint32 `c:"type"`
	size uint16 `c:"size"`
	_    [3]byte
	port uint8 `c:"port"`
	_    uint32
}

type recvWR struct {
	id      uint64  `c:"wr_id"`
	next    uintptr `c:"next"`
	list    uintptr `c:"sg_list"`
	entries int32   `c:"num_sge"`
}

type sge struct {
	address uintptr `c:"addr"`
	length  uint32  `c:"length"`
	lkey    uint32  `c:"lkey"`
}

type workCompletion struct {
	id     uint64 `c:"wr_id"`
	status uint32 `c:"status"`
	_      [2]uint32
	length uint32 `c:"byte_len"`
	_      [24]byte
}

type asyncEvent struct {
	port int32 `c:"element.port_num"`
	_    int32
	kind uint32 `c:"event_type"`
	_    spare
}

const (
	condSize = 48

	portActive        = 4
	linkLayerEthernet = 2
	accessLocalWrite  = 1
	flowSniffer       = 3
	valuesRawClock    = 1

	qpTypeUD        = 4
	qpTypeRawPacket = 8
	qpStateInit     = 1
	qpStateRTR      = 2

	attrState     = 1 << 0
	attrPKeyIndex = 1 << 4
	attrPort      = 1 << 5
	attrQKey      = 1 << 6

	withByteLen   = 1 << 0
	withTimestamp = 1 << 7

	statusSuccess     = 0
	statusLengthError = 1

	eventCQError     = 0
	eventQPFatal     = 1
	eventDeviceFatal = 8
	eventPortActive  = 9
	eventPortError   = 10
)
