/* One rank of a training job, which computes and then exchanges data with the others, again and again.
 *
 *   rank ring|all-to-all RANK [NAME=VALUE...]
 *
 * Rank N is 192.0.2.(11+N) on the RDMA device rankN. As in NCCL, data flows one way on each queue pair:
 * the receiver grants a buffer with a small WRITE, and the sender fills it with a WRITE with immediate.
 * Every option, with its default, is an opt() call below. */
#include <arpa/inet.h>

#include "common.h"

enum { RANKS = 4, FIRST_HOST = 11, FIRST_PORT = 7000, SLOTS = 8, SLOT_BYTES = 1 << 16, QUEUE = 64, IPV4_GID = 1 };
struct grant { uint64_t address; uint32_t size, rkey; uint64_t number; char unused[40]; };
struct remote { uint64_t address; uint32_t rkey, qpn, psn; union ibv_gid gid; };
struct memory { volatile struct grant grants[SLOTS]; char slots[SLOTS][SLOT_BYTES]; };
struct channel {
  struct ibv_qp *qp;
  struct ibv_mr *mr;
  struct memory *memory;
  struct remote remote;
  int socket;
  long posted, completed, received; /* it posts data if it sends, and grants if it receives */
};

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct channel out[RANKS], in[RANKS];
static int rank, outs, ins;

static void open_device(void) {
  char name[16];
  sprintf(name, "rank%d", rank);
  struct ibv_device **device = ibv_get_device_list(NULL);
  while (*device && strcmp(ibv_get_device_name(*device), name)) device++;
  must(!*device, name);
  struct ibv_context *context = ibv_open_device(*device);
  must(!context || !(pd = ibv_alloc_pd(context)), "ibv_alloc_pd");
  must(!(cq = ibv_create_cq(context, 4 * RANKS * QUEUE, NULL, NULL, 0)), "ibv_create_cq");
}

/* Returns a TCP connection between two ranks, on which the receiver listens. */
static int meet(int from, int to) {
  struct sockaddr_in address = {AF_INET, htons(FIRST_PORT + from), {htonl(ntohl(inet_addr("192.0.2.0")) + FIRST_HOST + to)}};
  int s = socket(AF_INET, SOCK_STREAM, 0);
  if (rank == from) {
    while (connect(s, (void *)&address, sizeof address)) usleep(100000);
    return s;
  }
  setsockopt(s, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  must(bind(s, (void *)&address, sizeof address) || listen(s, 1), "listen");
  return accept(s, NULL, NULL);
}

static void connect_channel(struct channel *c, int socket) {
  c->socket = socket;
  c->memory = calloc(1, sizeof *c->memory);
  must(!(c->mr = ibv_reg_mr(pd, c->memory, sizeof *c->memory, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)), "ibv_reg_mr");
  struct ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = {QUEUE, QUEUE, 1, 1}};
  must(!(c->qp = ibv_create_qp(pd, &init)), "ibv_create_qp");
  struct remote local = {(uintptr_t)c->memory, c->mr->rkey, c->qp->qp_num, .psn = 0}; /* NCCL starts at 0 too */
  must(ibv_query_gid(pd->context, 1, IPV4_GID, &local.gid), "ibv_query_gid");
  must(write(socket, &local, sizeof local) < 0 || recv(socket, &c->remote, sizeof local, MSG_WAITALL) < 1, "exchange");
  struct ibv_qp_attr a = {
      .port_num = 1, .path_mtu = IBV_MTU_1024, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
      .dest_qp_num = c->remote.qpn, .rq_psn = c->remote.psn, .sq_psn = local.psn, .max_dest_rd_atomic = 1, .max_rd_atomic = 1,
      .min_rnr_timer = 12, .timeout = 20, .retry_cnt = 7, .rnr_retry = 7,
      .ah_attr = {.is_global = 1, .port_num = 1, .grh = {.dgid = c->remote.gid, .sgid_index = IPV4_GID, .hop_limit = 64}}};
  make_initial(c->qp, &a);
  make_ready(c->qp, &a);
}

/* Waits until every neighbour has come this far. */
static void barrier(void) {
  for (int i = 0; i < outs; i++) must(write(out[i].socket, "", 1) < 1 || write(in[i].socket, "", 1) < 1, "barrier");
  for (int i = 0; i < outs; i++) must(read(out[i].socket, &(char){0}, 1) < 1 || read(in[i].socket, &(char){0}, 1) < 1, "barrier");
}

static void post_write(struct channel *c, enum ibv_wr_opcode opcode, volatile void *from, uint32_t size, uint64_t to, uint32_t rkey) {
  struct ibv_sge sge = {(uintptr_t)from, size, c->mr->lkey};
  struct ibv_send_wr wr = {.wr_id = (uintptr_t)c, .sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
                           .imm_data = htonl(size), .wr.rdma = {to, rkey}}, *bad;
  must(ibv_post_send(c->qp, &wr, &bad), "ibv_post_send");
  c->posted++;
}

static void grant_buffer(struct channel *c) {
  int slot = c->posted % SLOTS;
  struct ibv_recv_wr *bad;
  must(ibv_post_recv(c->qp, &(struct ibv_recv_wr){.wr_id = (uintptr_t)c}, &bad), "ibv_post_recv");
  c->memory->grants[slot] = (struct grant){(uintptr_t)c->memory->slots[slot], opt("size", 8192), c->mr->rkey, c->posted + 1};
  post_write(c, IBV_WR_RDMA_WRITE, &c->memory->grants[slot], sizeof(struct grant), c->remote.address + slot * sizeof(struct grant), c->remote.rkey);
}

static void send_if_granted(struct channel *c) {
  int slot = c->posted % SLOTS;
  volatile struct grant *g = &c->memory->grants[slot];
  if (g->number == (uint64_t)c->posted + 1) post_write(c, IBV_WR_RDMA_WRITE_WITH_IMM, c->memory->slots[slot], g->size, g->address, g->rkey);
}

static void await_completion(void) {
  struct ibv_wc wc;
  if (ibv_poll_cq(cq, 1, &wc) < 1) {
    usleep(1000);
  } else if (wc.status) {
    printf("completion status %d (%s)\n", wc.status, ibv_wc_status_str(wc.status));
    exit(1);
  } else {
    struct channel *c = (struct channel *)wc.wr_id;
    ++*(wc.opcode & IBV_WC_RECV ? &c->received : &c->completed);
  }
}

/* Runs until each channel has carried so many messages in all. A rank sends a step's data only
 * when it has the step before, which is how waiting passes down a ring. */
static void exchange(long total) {
  for (int i = 0; i < ins; i++)
    while (in[i].posted < total) grant_buffer(&in[i]);
  for (;;) {
    int done = 1;
    for (int i = 0; i < outs; i++) {
      if (out[i].posted < total && out[i].posted <= in[i].received) send_if_granted(&out[i]);
      done &= out[i].completed == total && in[i].received == total && in[i].completed == total;
    }
    if (done) return;
    await_completion();
  }
}

int main(int argc, char **argv) {
  must(argc < 3, "usage: rank ring|all-to-all RANK [NAME=VALUE...]");
  args = argv, rank = atoi(argv[2]);
  int ring = !strcmp(argv[1], "ring"), steps = ring ? 2 * (RANKS - 1) : 1, rounds = opt("rounds", 10);
  open_device();
  /* All ranks take the channels in one order, so none waits for another in a circle. */
  for (int from = 0; from < RANKS; from++)
    for (int to = 0; to < RANKS; to++)
      if ((ring ? to == (from + 1) % RANKS : to != from) && (rank == from || rank == to))
        connect_channel(rank == from ? &out[outs++] : &in[ins++], meet(from, to));
  barrier();
  long computing = 0, exchanging = 0;
  for (int round = 1; round <= rounds; round++) {
    long began = now_us();
    usleep(1000 * (opt("compute", 500) + (rank == opt("late", -1) ? opt("late_by", 500) : 0)));
    long computed = now_us();
    exchange(round * steps);
    computing += computed - began, exchanging += now_us() - computed;
  }
  barrier();
  printf("192.0.2.%d: rounds=%d data_bytes=%ld grant_bytes=%ld computing_ms=%ld exchanging_ms=%ld\n", FIRST_HOST + rank, rounds,
         outs * out[0].completed * opt("size", 8192), ins * in[0].completed * (long)sizeof(struct grant), computing / 1000, exchanging / 1000);
  return 0;
}
