/* A stand-in for libibverbs, for tests. It offers one device, replays frames into
 * the buffers of a sniffer QP, and logs each call that real verbs would not allow.
 * standin.go describes the environment variables that control it. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_QUEUE 32768
#define CLOCK_KHZ 156250
#define CLOCK_MASK ((UINT64_C(1) << 48) - 1)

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
	uint64_t id, nanoseconds;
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

	uint64_t wc_flags;
	uint32_t depth;
	int channel_writer, async_writer, unacknowledged_events, unacknowledged_async;
	bool armed, notified, polling, in_burst, fault_done, removed;

	/* Both queues are circular; the counters only grow. */
	struct buffer receives[MAX_QUEUE];
	struct completion completions[MAX_QUEUE], current;
	uint64_t posted, consumed, completed, polled;

	char *replay;
	size_t replay_size, replay_at;
	uint64_t sent, fault_at, first_time, latest_time;
};

#pragma GCC visibility push(hidden)
extern struct adapter adapter;
extern int live[OBJECTS];

bool is(const char *variable, const char *value);
bool violated(bool allowed, const char *function, const char *rule);
void load_replay(void);
void install_data_path(void);
void install_extended_cq(void);
uint64_t ticks(uint64_t nanoseconds);
#pragma GCC visibility pop

#define FAULT(name) is("STANDIN_FAULT", name)
#define BROKEN(rule) violated(rule, __func__, #rule)
/* For functions that return an error number, and those that return a pointer. */
#define REQUIRE(rule) if (BROKEN(rule)) return EINVAL
#define REQUIRE_PTR(rule) if (BROKEN(rule)) return errno = EINVAL, NULL
#define REFUSE(name, code) if (FAULT(name)) return errno = code, NULL
