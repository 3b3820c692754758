/* The clocks. The host's stands at the time of the latest frame, so a replay takes
 * no real time, and the adapter's follows from it. */
#include "standin.h"

#define SECOND UINT64_C(1000000000)

/* The binding looks this up through the library, and so finds it before libc's. */
int clock_gettime(clockid_t id, struct timespec *now)
{
	BROKEN(id == CLOCK_REALTIME);
	*now = (struct timespec){adapter.latest_time / SECOND, adapter.latest_time % SECOND};
	return 0;
}

/* Linux, mlx4_ib_query_device and mlx5_ib_query_device */
void start_clock(void)
{
	adapter.khz = CLOCK("mlx4") ? 156250 : 1000000;
	adapter.mask = CLOCK("mlx4") ? UINT64_MAX >> 16 : UINT64_MAX >> 1;
	adapter.drift_ppm = number("STANDIN_DRIFT_PPM");
}

/* elapsed is in the adapter's nanoseconds. */
static int64_t elapsed(void)
{
	int64_t host = adapter.latest_time - adapter.first_time;
	return host + (adapter.drift_ppm ? (__int128)host * adapter.drift_ppm / 1000000 : 0);
}

/* The free-running counter starts 1 ms before it wraps. */
static uint64_t ticks(void)
{
	int64_t count = adapter.khz == 1000000 ? elapsed() : (__int128)elapsed() * (int64_t)adapter.khz / 1000000;
	return (count - adapter.khz) & adapter.mask;
}

/* Linux, get_ts_format. A CQ with wall-clock stamps alone asks for the real-time
 * format (rdma-core, create_cq in providers/mlx5), and one with raw stamps for ticks. */
bool choose_stamp_format(void)
{
	bool raw = adapter.wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	adapter.real_time_stamps = CLOCK("real-time") || CLOCK("only-real-time") || (CLOCK("either") && !raw);
	return !(CLOCK("only-real-time") && raw);
}

uint64_t stamp(void)
{
	if (!adapter.real_time_stamps)
		return ticks();
	/* Linux, mlx5_real_time_cyc2time */
	uint64_t time = adapter.first_time + elapsed() + adapter.clock_step;
	return time / SECOND << 32 | time % SECOND;
}

/* rdma-core, mlx5dv_ts_to_ns, which takes any stamp for ticks. */
uint64_t wall_clock(uint64_t stamp)
{
	return adapter.first_time + ((stamp + adapter.khz) & adapter.mask);
}

/* rdma-core, mlx5_read_clock. It gives the free-running counter whatever the stamps
 * are, from a page that is refused if larger than 4 KiB (Linux, mlx5_ib_mmap). */
int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	REQUIRE(values->comp_mask == IBV_VALUES_MASK_RAW_CLOCK);
	if (FAULT("no-clock-page"))
		return values->comp_mask = 0, EOPNOTSUPP;
	values->raw_clock = (struct timespec){.tv_nsec = ticks()};
	return 0;
}
