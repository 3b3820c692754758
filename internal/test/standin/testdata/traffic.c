/* The data path. There is no thread: frames arrive, a burst at a time, when the
 * caller looks for them, so nothing is lost unless a fault says so. */
#include "standin.h"

#include <fcntl.h>

#define BURST 256
/* With the fault "overrun", this many frames find no buffer. */
#define OVERRUN_LOSS 5

void load_replay(void)
{
	FILE *file = fopen(getenv("STANDIN_REPLAY"), "rbe");
	if (!file || fseek(file, 0, SEEK_END))
		abort();
	adapter.replay_size = ftell(file);
	adapter.replay = calloc(1, adapter.replay_size + sizeof(struct record));
	rewind(file);
	if (fread(adapter.replay, 1, adapter.replay_size, file) != adapter.replay_size)
		abort();
	fclose(file);
	adapter.first_time = adapter.latest_time = ((struct record *)adapter.replay)->nanoseconds;
	adapter.fault_at = number("STANDIN_FAULT_AT");
}

static void raise_event(enum ibv_event_type type)
{
	struct ibv_async_event event = {.event_type = type, .element.port_num = 1};
	if (write(adapter.async_writer, &event, sizeof event) != sizeof event)
		abort();
}

static void notify(void)
{
	if (adapter.armed && write(adapter.channel_writer, "", 1) != 1)
		abort();
	adapter.armed = false;
}

static struct buffer *complete(enum ibv_wc_status status, uint32_t length)
{
	struct buffer *buffer = &adapter.receives[adapter.consumed++ % MAX_QUEUE];
	adapter.completions[adapter.completed++ % MAX_QUEUE] = (struct completion){buffer->id, stamp(), length, status};
	notify();
	return buffer;
}

/* The first buffer gets the status, and the rest are flushed (Linux, create_raw_packet_qp_rq
 * with flush_in_error_en; rdma-core, mlx5_handle_error_cqe). */
static void fail_qp(enum ibv_wc_status status)
{
	adapter.qp.state = IBV_QPS_ERR;
	for (; adapter.consumed < adapter.posted; status = IBV_WC_WR_FLUSH_ERR)
		complete(status, 0);
}

static bool traffic_left(void)
{
	return live[FLOW] && adapter.qp.state == IBV_QPS_RTR && !adapter.removed && adapter.replay_at < adapter.replay_size;
}

/* The receive queue joins the port's counter set (Linux, __mlx5_ib_modify_qp and modify_raw_packet_qp_rq). */
static void count_out_of_buffer(void)
{
	FILE *counter = fopen(getenv("STANDIN_COUNTER"), "r+e");
	if (!counter)
		return;
	fprintf(counter, "%lld\n", number("STANDIN_COUNTER_START") + (long long)++adapter.lost);
	fclose(counter);
}

static void arrive(void)
{
	struct record *record = (struct record *)(adapter.replay + adapter.replay_at);
	adapter.replay_at += sizeof *record + (record->length + 7) / 8 * 8;
	adapter.latest_time = record->nanoseconds;
	adapter.sent++;
	if (adapter.consumed == adapter.posted) {
		count_out_of_buffer();
	} else if (record->length > adapter.receives[adapter.consumed % MAX_QUEUE].length) {
		fail_qp(IBV_WC_LOC_LEN_ERR);
		raise_event(IBV_EVENT_QP_FATAL); /* Linux, mlx5_ib_handle_qp_event */
	} else {
		memcpy(complete(IBV_WC_SUCCESS, record->length)->address, record + 1, record->length);
	}
}

static void inject(void)
{
	adapter.fault_done = true;
	if (FAULT("overrun")) {
		for (uint64_t n = adapter.posted - adapter.consumed + OVERRUN_LOSS; n && traffic_left(); n--)
			arrive();
	} else if (FAULT("protection")) {
		fail_qp(IBV_WC_LOC_PROT_ERR);
	} else if (FAULT("bad-length")) {
		complete(IBV_WC_SUCCESS, 1 << 30);
	} else if (FAULT("port-flap")) {
		raise_event(IBV_EVENT_PORT_ERR);
		raise_event(IBV_EVENT_PORT_ACTIVE);
	} else if (FAULT("cq-error")) {
		adapter.qp.state = IBV_QPS_ERR;
		raise_event(IBV_EVENT_CQ_ERR);
	} else if (FAULT("clock-busy")) {
		adapter.clock_busy = true;
	} else if (FAULT("clock-step")) {
		adapter.clock_step = -37 * INT64_C(1000000000); /* as when ptp4l sets it from TAI to UTC */
	} else if (FAULT("removed")) { /* Linux, uverbs_async_event_destroy_uobj */
		adapter.removed = true;
		raise_event(IBV_EVENT_DEVICE_FATAL);
	}
}

/* A burst leaves the ring at least half full. */
static void burst(void)
{
	for (int n = 0; n < BURST && traffic_left() && adapter.posted - adapter.consumed > adapter.depth / 2; n++) {
		if (!adapter.fault_done && adapter.sent == adapter.fault_at)
			inject();
		else
			arrive();
	}
}

/* The queue is seen empty once between bursts. The first waits for a notification to be taken. */
static bool take(void)
{
	if (adapter.polled == adapter.completed && !adapter.in_burst && adapter.notified)
		burst();
	adapter.in_burst = adapter.polled < adapter.completed;
	if (adapter.in_burst)
		adapter.current = adapter.completions[adapter.polled++ % MAX_QUEUE];
	return adapter.in_burst;
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	int n = 0;
	if (BROKEN(live[CQ] && cq == ibv_cq_ex_to_cq(&adapter.cq) && !adapter.polling))
		return -EINVAL;
	for (; n < room && take(); n++)
		wc[n] = (struct ibv_wc){.wr_id = adapter.current.id, .status = adapter.current.status,
					.opcode = IBV_WC_RECV, .byte_len = adapter.current.length};
	return n;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	REQUIRE(adapter.polling);
	if (!take())
		return ENOENT;
	cq->wr_id = adapter.current.id;
	cq->status = adapter.current.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	REQUIRE(live[CQ] && cq == &adapter.cq && !adapter.polling && !attr->comp_mask);
	adapter.polling = true;
	int err = next_poll(cq);
	adapter.polling = !err;
	/* rdma-core, mlx5_start_poll: for wall-clock stamps it takes a completion, and then
	 * fails if the kernel is updating the clock. In version 44 the CQ stays locked. */
	if (!err && adapter.clock_busy && adapter.wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK) {
		adapter.clock_busy = false;
		return EBUSY;
	}
	return err;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	BROKEN(adapter.polling);
	adapter.polling = false;
}

static struct completion *current(void)
{
	BROKEN(adapter.polling && adapter.in_burst && adapter.current.status == IBV_WC_SUCCESS);
	return &adapter.current;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq) { return current()->length; }
static uint64_t read_stamp(struct ibv_cq_ex *cq) { return current()->stamp; }
static uint64_t read_wall_clock(struct ibv_cq_ex *cq) { return wall_clock(current()->stamp); }

/* As in a real provider, the readers that were not asked for stay null. */
void install_extended_cq(void)
{
	struct ibv_cq_ex *cq = &adapter.cq;
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	if (adapter.wc_flags & IBV_WC_EX_WITH_BYTE_LEN)
		cq->read_byte_len = read_byte_len;
	if (adapter.wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		cq->read_completion_ts = read_stamp;
	if (adapter.wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
		cq->read_completion_wallclock_ns = read_wall_clock;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	uint64_t start = (uintptr_t)adapter.mr.addr, end = start + adapter.mr.length;
	REQUIRE(live[QP] && live[MR] && qp == &adapter.qp && qp->state != IBV_QPS_RESET && bad);
	for (; wr; wr = wr->next) {
		struct ibv_sge *sge = wr->sg_list;
		*bad = wr;
		REQUIRE(adapter.posted - adapter.polled < adapter.depth);
		REQUIRE(wr->num_sge == 1 && sge->lkey == adapter.mr.lkey && sge->addr >= start && sge->addr + sge->length <= end);
		REQUIRE(!adapter.infiniband || sge->addr % 4096 == 0); /* ibdump, resources_create */
		/* A posted buffer is the adapter's: whoever still reads it gets rubbish. */
		memset((void *)sge->addr, 0xdb, 16);
		adapter.receives[adapter.posted++ % MAX_QUEUE] = (struct buffer){wr->wr_id, (void *)sge->addr, sge->length};
	}
	if (qp->state == IBV_QPS_ERR && !FAULT("cq-error"))
		fail_qp(IBV_WC_WR_FLUSH_ERR);
	return 0;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	REQUIRE(live[CQ] && cq == ibv_cq_ex_to_cq(&adapter.cq) && !solicited_only && !adapter.polling);
	adapter.armed = true;
	if (!adapter.notified && traffic_left())
		notify();
	return 0;
}

void install_data_path(void)
{
	struct ibv_context_ops *ops = &adapter.verbs.context.ops;
	ops->poll_cq = poll_cq;
	ops->post_recv = post_recv;
	ops->req_notify_cq = req_notify_cq;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	char token;
	if (BROKEN(fcntl(channel->fd, F_GETFL) & O_NONBLOCK) || read(channel->fd, &token, 1) != 1)
		return -1;
	*cq = ibv_cq_ex_to_cq(&adapter.cq);
	*cq_context = adapter.cq.cq_context;
	adapter.unacknowledged_events++;
	adapter.notified = true;
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	adapter.unacknowledged_events -= count;
	BROKEN(cq == ibv_cq_ex_to_cq(&adapter.cq) && adapter.unacknowledged_events >= 0);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	if (BROKEN(fcntl(context->async_fd, F_GETFL) & O_NONBLOCK) || read(context->async_fd, event, sizeof *event) != sizeof *event)
		return -1;
	/* The events of a destroyed QP go with it (Linux, ib_uverbs_release_uevent). */
	if (event->event_type == IBV_EVENT_QP_FATAL && adapter.qp.state != IBV_QPS_ERR)
		return ibv_get_async_event(context, event);
	adapter.unacknowledged_async++;
	return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event) { BROKEN(adapter.unacknowledged_async-- > 0); }
