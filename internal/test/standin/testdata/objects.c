/* The control path: devices, and the objects created on them. */
#include "standin.h"

#undef ibv_query_port
#undef ibv_reg_mr

struct adapter adapter;
int live[OBJECTS];

static const char *const object_names[] = {"list", "context", "channel", "pd", "mr", "cq", "qp", "flow"};
static struct ibv_device device;

static void note(const char *kind, const char *what, const char *detail)
{
	FILE *log = fopen(getenv("STANDIN_LOG"), "ae");
	if (!log)
		abort();
	fprintf(log, "%s %s%s\n", kind, what, detail);
	fclose(log);
}

/* is reports whether the word is among those of the variable. */
bool is(const char *variable, const char *word)
{
	size_t length = strlen(word);
	for (const char *set = getenv(variable), *at = set; at && (at = strstr(at, word)); at++)
		if ((at == set || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

long long number(const char *variable) { return strtoll(getenv(variable), NULL, 10); }

bool violated(bool allowed, const char *function, const char *rule)
{
	char detail[512];
	if (allowed)
		return false;
	snprintf(detail, sizeof detail, " requires %s", rule);
	note("violation", function, detail);
	return true;
}

static void *created(enum object kind, void *object)
{
	live[kind]++;
	note("create", object_names[kind], "");
	return object;
}

static int destroyed(enum object kind)
{
	REQUIRE(live[kind] > 0);
	live[kind]--;
	note("destroy", object_names[kind], "");
	/* After a removal the kernel has freed the objects, and answers EIO (Linux, ib_uverbs_ioctl). */
	return adapter.removed && kind > CHANNEL ? EIO : 0;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	static struct ibv_device *list[2];
	REFUSE("no-kernel", ENOSYS);
	strcpy(device.name, "standin0");
	list[0] = FAULT("no-provider") ? NULL : &device;
	*count = list[0] != NULL;
	return created(LIST, list);
}

void ibv_free_device_list(struct ibv_device **list) { destroyed(LIST); }

const char *ibv_get_device_name(struct ibv_device *d) { return BROKEN(live[LIST] && d == &device) ? "" : d->name; }

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	REQUIRE(live[CONTEXT] && context == &adapter.verbs.context);
	*attr = (struct ibv_device_attr){.max_qp_wr = MAX_QP_WR, .max_cqe = 4194303, .phys_port_cnt = 1};
	return 0;
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	/* The caller's structure is its first size bytes, and the rest is the guard behind it. */
	union {
		struct ibv_device_attr_ex attr;
		unsigned char bytes[4096];
	} all;
	const unsigned char guard = 0xa5;
	REQUIRE(!input && size >= sizeof all.attr.orig_attr && size < sizeof all);
	memset(&all, guard, sizeof all);
	memset(&all, 0, size);
	int err = ibv_query_device(context, &all.attr.orig_attr);
	if (!CLOCK("none"))
		all.attr.completion_timestamp_mask = adapter.mask, all.attr.hca_core_clock = adapter.khz;
	if (FAULT("old-provider")) { /* rdma-core 32, mlx5_query_device_ex, which does not look at the size */
		all.attr.tso_caps = (struct ibv_tso_caps){0};
		all.attr.rss_caps.rx_hash_fields_mask = all.attr.rss_caps.rx_hash_function = 0;
		all.attr.packet_pacing_caps = (struct ibv_packet_pacing_caps){0};
	}
	for (size_t behind = size; behind < sizeof all; behind++)
		REQUIRE(all.bytes[behind] == guard);
	memcpy(attr, &all, size);
	return err;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *compat)
{
	static const struct ibv_port_attr zero;
	struct ibv_port_attr *attr = (struct ibv_port_attr *)compat;
	REQUIRE(port == 1 && !memcmp(attr, &zero, sizeof zero));
	attr->state = FAULT("port-inactive") ? IBV_PORT_DOWN : IBV_PORT_ACTIVE;
	attr->active_mtu = __builtin_ctz(number("STANDIN_MTU") / 128);
	attr->link_layer = adapter.infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
	return 0;
}

static int open_pipe(int *writer)
{
	int fds[2];
	if (pipe(fds))
		abort();
	*writer = fds[1];
	return fds[0];
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	REQUIRE_PTR(live[CONTEXT] && !live[CHANNEL]);
	adapter.channel = (struct ibv_comp_channel){.context = context, .fd = open_pipe(&adapter.channel_writer)};
	return created(CHANNEL, &adapter.channel);
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	REQUIRE(channel == &adapter.channel && !live[CQ]);
	close(channel->fd);
	close(adapter.channel_writer);
	return destroyed(CHANNEL);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	REQUIRE_PTR(live[CONTEXT] && !live[PD]);
	REFUSE("pd", EIO);
	adapter.pd.context = context;
	return created(PD, &adapter.pd);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	REQUIRE(pd == &adapter.pd && !live[MR] && !live[QP]);
	return destroyed(PD);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	REQUIRE_PTR(live[PD] && pd == &adapter.pd && !live[MR] && length > 0 && access == IBV_ACCESS_LOCAL_WRITE);
	REFUSE("memlock", ENOMEM);
	adapter.mr = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length, .lkey = 0x1c4e1, .rkey = 0xbad};
	return created(MR, &adapter.mr);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	REQUIRE(mr == &adapter.mr && !live[QP]);
	*(volatile char *)mr->addr = 0; /* faults if the memory was unmapped first */
	return destroyed(MR);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context, struct ibv_comp_channel *channel, int vector)
{
	REQUIRE_PTR(!live[CQ] && live[CHANNEL] && channel == &adapter.channel && entries > 0 && vector == 0);
	REFUSE("cq", EIO);
	adapter.wc_flags = adapter.completed = adapter.polled = 0;
	adapter.armed = adapter.notified = adapter.in_burst = false;
	adapter.cq = (struct ibv_cq_ex){.context = context, .channel = channel, .cq_context = cq_context, .cqe = entries};
	return created(CQ, &adapter.cq);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	REQUIRE_PTR(!attr->comp_mask && !attr->flags);
	if (CLOCK("none") || (CLOCK("mlx4") && attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK))
		return errno = EOPNOTSUPP, NULL;
	if (!ibv_create_cq(context, attr->cqe, attr->cq_context, attr->channel, attr->comp_vector))
		return NULL;
	adapter.wc_flags = attr->wc_flags;
	install_extended_cq();
	return &adapter.cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	REQUIRE(cq == ibv_cq_ex_to_cq(&adapter.cq) && !live[QP] && !adapter.unacknowledged_events && !adapter.polling);
	return destroyed(CQ);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(&adapter.cq);
	REQUIRE_PTR(live[PD] && live[CQ] && !live[QP] && attr->recv_cq == cq && attr->send_cq == cq && !attr->srq);
	REQUIRE_PTR(attr->qp_type == (adapter.infiniband ? IBV_QPT_UD : IBV_QPT_RAW_PACKET));
	REQUIRE_PTR(attr->cap.max_recv_sge == 1 && attr->cap.max_recv_wr <= (uint32_t)cq->cqe);
	REFUSE("qp-permission", EPERM);
	REFUSE("qp-unsupported", EOPNOTSUPP);
	REFUSE("qp-invalid", EINVAL);
	if (attr->cap.max_recv_wr > MAX_QUEUE)
		return errno = SIGNED(EINVAL), NULL;
	if (!choose_stamp_format())
		return errno = EOPNOTSUPP, NULL;
	adapter.posted = adapter.consumed = 0;
	adapter.depth = attr->cap.max_recv_wr;
	adapter.qp = (struct ibv_qp){.context = pd->context, .pd = pd, .state = IBV_QPS_RESET, .qp_type = attr->qp_type};
	return created(QP, &adapter.qp);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	int datagram = adapter.infiniband ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0;
	REQUIRE(live[QP] && qp == &adapter.qp);
	if (qp->state == IBV_QPS_RESET) {
		REQUIRE(attr->qp_state == IBV_QPS_INIT && mask == (IBV_QP_STATE | IBV_QP_PORT | datagram));
		REQUIRE(attr->port_num == 1 && attr->pkey_index == 0);
	} else {
		REQUIRE(qp->state == IBV_QPS_INIT && attr->qp_state == IBV_QPS_RTR && mask == IBV_QP_STATE);
		if (FAULT("rtr"))
			return SIGNED(EIO);
	}
	qp->state = attr->qp_state;
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	adapter.qp.state = IBV_QPS_RESET;
	REQUIRE(qp == &adapter.qp && !live[FLOW] && !adapter.unacknowledged_async);
	return destroyed(QP);
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	REQUIRE_PTR(live[QP] && !live[FLOW] && qp->state == IBV_QPS_RTR && adapter.posted == adapter.depth);
	REQUIRE_PTR(attr->type == IBV_FLOW_ATTR_SNIFFER && attr->size == sizeof *attr && attr->port == 1);
	REQUIRE_PTR(!attr->comp_mask && !attr->priority && !attr->num_of_specs && !attr->flags);
	REFUSE("flow-permission", EPERM);
	REFUSE("flow-unsupported", EOPNOTSUPP);
	REFUSE("flow-taken", ENOSPC);
	adapter.flow.context = qp->context;
	return created(FLOW, &adapter.flow);
}

static int destroy_flow(struct ibv_flow *flow)
{
	REQUIRE(flow == &adapter.flow);
	return destroyed(FLOW);
}

struct ibv_context *ibv_open_device(struct ibv_device *d)
{
	struct verbs_context *verbs = &adapter.verbs;
	REQUIRE_PTR(live[LIST] && d == &device && !live[CONTEXT]);
	REFUSE("no-access", EACCES);
	memset(&adapter, 0, sizeof adapter);
	adapter.infiniband = is("STANDIN_LINK", "InfiniBand");
	verbs->context.device = d;
	verbs->context.async_fd = open_pipe(&adapter.async_writer);
	verbs->context.abi_compat = FAULT("no-extensions") ? NULL : __VERBS_ABI_IS_EXTENDED;
	verbs->sz = sizeof *verbs;
	verbs->query_device_ex = query_device_ex;
	verbs->query_rt_values = query_rt_values;
	verbs->create_cq_ex = create_cq_ex;
	verbs->ibv_create_flow = create_flow;
	verbs->ibv_destroy_flow = destroy_flow;
	if (FAULT("short-extensions")) /* as from before the extended CQ, whose slot is then out of bounds */
		verbs->sz -= offsetof(struct verbs_context, query_device_ex);
	install_data_path();
	load_replay();
	start_clock();
	return created(CONTEXT, &verbs->context);
}

int ibv_close_device(struct ibv_context *context)
{
	REQUIRE(context == &adapter.verbs.context && !live[PD] && !live[CHANNEL] && !live[CQ]);
	close(context->async_fd);
	close(adapter.async_writer);
	free(adapter.replay);
	return destroyed(CONTEXT);
}

const char *ibv_wc_status_str(enum ibv_wc_status status) { return status == IBV_WC_LOC_PROT_ERR ? "local protection error" : "unknown"; }
