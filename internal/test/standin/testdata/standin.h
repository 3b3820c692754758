/* A stand-in for libibverbs, for tests. It offers one device, replays frames into
 * the buffers of a sniffer QP, and logs each call that real verbs would not allow.
 * A comment that names a function of Linux or rdma-core says whose behaviour is followed.
 * standin.go describes the environment variables that control it. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* mlx5 reports what fits a send queue (Linux, mlx5_ib_calc_max_qp_wr), and takes
 * more for a receive queue (Linux, set_rq_size; rdma-core, mlx5_calc_rq_size). */
#define MAX_QP_WR 8192
#define MAX_QUEUE 32768

enum object { LIST, CONTEXT, CHANNEL, PD, MR, CQ, QP, FLOW, OBJECTS };

/* A record of the replay file. The frame follows, padded to 8 bytes. */
struct record {
	uint64_t nanoseconds, length;
};

struct buffer {
	uint64_t id;
	void *address;
	uint32_t length;
};

struct completion {
	uint64_t id, stamp;
	uint32_t length, status;
};

/* The one open device, and what has been created on it. */
struct adapter {
	struct verbs_context verbs;
	struct ibv_comp_channel channel;
	struct ibv_pd pd;
	struct ibv_mr mr;
	struct ibv_cq_ex cq;
	struct ibv_qp qp;
	struct ibv_flow flow;
	bool infiniband;

	uint64_t khz, mask;
	int64_t drift_ppm, clock_step;
	bool real_time_stamps;

	uint64_t wc_flags;
	uint32_t depth;
	int channel_writer, async_writer, unacknowledged_events, unacknowledged_async;
	bool armed, notified, polling, in_burst, fault_done, removed, clock_busy;

	/* Both queues are circular; the counters only grow. */
	struct buffer receives[MAX_QUEUE];
	struct completion completions[MAX_QUEUE], current;
	uint64_t posted, consumed, completed, polled;

	char *replay;
	size_t replay_size, replay_at;
	uint64_t sent, lost, fault_at, first_time, latest_time;
};

#pragma GCC visibility push(hidden)
extern struct adapter adapter;
extern int live[OBJECTS];

bool is(const char *variable, const char *word);
long long number(const char *variable);
bool violated(bool allowed, const char *function, const char *rule);
void load_replay(void);
void install_data_path(void);
void install_extended_cq(void);
void start_clock(void);
bool choose_stamp_format(void);
uint64_t stamp(void);
uint64_t wall_clock(uint64_t stamp);
int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);
#pragma GCC visibility pop

#define FAULT(name) is("STANDIN_FAULT", name)
#define CLOCK(name) is("STANDIN_CLOCK", name)
#define BROKEN(rule) violated(rule, __func__, #rule)
/* For functions that return an error number, and those that return a pointer. */
#define REQUIRE(rule) if (BROKEN(rule)) return EINVAL
#define REQUIRE_PTR(rule) if (BROKEN(rule)) return errno = EINVAL, NULL
/* Old libraries negate some error numbers, as their ibv_destroy_flow does ENOSYS. */
#define SIGNED(code) (FAULT("negative-errno") ? -(code) : (code))
#define REFUSE(name, code) if (FAULT(name)) return errno = SIGNED(code), NULL
