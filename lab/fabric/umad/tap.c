/*
 * Preloaded before libumad2sim. It appends each MAD that a program sends or receives
 * to the file TAP_FILE, and resends and times out requests as Linux does: ibsim
 * alone reports a loss at once, and never one at a program that has stopped.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>

enum { MAD_LEN = 256, CLASS = 1, METHOD = 3, TID_LOW = 12, ATTRIBUTE = 16, SMP_DATA = 64, RESPONSE = 0x80 };
enum { MAX_OPEN = 1024, TICK_MS = 10 };

/* What precedes each MAD in the file. tap.go reads it. */
struct entry {
	int64_t time;
	uint32_t length;
	uint16_t peer, sent;
};

static struct request {
	int64_t due; /* 0 in a free slot */
	int port, agent, timeout_ms, retries;
	_Alignas(8) uint8_t umad[sizeof(ib_user_mad_t) + MAD_LEN];
} requests[MAX_OPEN];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __typeof__(umad_send) *next_send;
static __typeof__(umad_recv) *next_recv;

__attribute__((constructor)) static void start(void)
{
	next_send = dlsym(RTLD_NEXT, "umad_send");
	next_recv = dlsym(RTLD_NEXT, "umad_recv");
}

static int64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static int64_t after(int ms) { return now() + ms * INT64_C(1000000); }

static void append(void *umad, int length, int sent)
{
	static int file;
	struct entry e = {now(), length, be16toh(umad_get_mad_addr(umad)->lid), sent};
	struct iovec parts[] = {{&e, sizeof e}, {umad_get_mad(umad), length}};

	if (!file)
		file = openat(AT_FDCWD, getenv("TAP_FILE"), O_WRONLY | O_APPEND | O_CREAT, 0600);
	if (writev(file, parts, 2) < 0)
		abort();
}

static int is_port_info(const uint8_t *mad)
{
	return (mad[CLASS] & 0x7f) == 1 && mad[ATTRIBUTE] == 0 && mad[ATTRIBUTE + 1] == 0x15;
}

static int transmit(int port, int agent, void *umad, int length)
{
	_Alignas(8) uint8_t copy[sizeof(ib_user_mad_t) + MAD_LEN];
	uint8_t *mad = umad_get_mad(copy);

	append(umad, length, 1);
	length = length < MAD_LEN ? length : MAD_LEN;
	memcpy(copy, umad, umad_size() + length);
	if (is_port_info(mad)) {
		/* Leave the enabled rates as they are, or ibsim would mend a degraded link. */
		mad[SMP_DATA + 29] = mad[SMP_DATA + 63] = 0;
		mad[SMP_DATA + 35] &= 0xf0;
	}
	return next_send(port, agent, copy, length, 0, 0);
}

int umad_send(int port, int agent, void *umad, int length, int timeout_ms, int retries)
{
	pthread_mutex_lock(&lock);
	if (timeout_ms > 0 && !(((uint8_t *)umad_get_mad(umad))[METHOD] & RESPONSE)) {
		struct request *r = requests;

		while (r->due)
			if (++r == requests + MAX_OPEN)
				abort();
		*r = (struct request){after(timeout_ms), port, agent, timeout_ms, retries, {0}};
		memcpy(r->umad, umad, umad_size() + (length < MAD_LEN ? length : MAD_LEN));
	}
	int result = transmit(port, agent, umad, length);

	pthread_mutex_unlock(&lock);
	return result;
}

/* Resends what is due. If a request is out of retries, hands it back and returns its agent. */
static int expire(int port, void *umad)
{
	for (struct request *r = requests; r < requests + MAX_OPEN; r++) {
		if (!r->due || r->port != port || r->due > now())
			continue;
		if (r->retries-- > 0) {
			r->due = after(r->timeout_ms);
			transmit(port, r->agent, r->umad, MAD_LEN);
			continue;
		}
		r->due = 0;
		memcpy(umad, r->umad, umad_size() + MAD_LEN);
		((ib_user_mad_t *)umad)->status = ETIMEDOUT;
		return r->agent;
	}
	return -1;
}

static int close_request(const uint8_t *response)
{
	for (struct request *r = requests; r < requests + MAX_OPEN; r++)
		if (r->due && !memcmp((uint8_t *)umad_get_mad(r->umad) + TID_LOW, response + TID_LOW, 4)) {
			r->due = 0;
			return 1;
		}
	return 0;
}

/* ibsim's ports enable only the rate they were cabled with. Real ones enable all they can do: here, up to 4x EDR. */
static void enable_up_to_edr(uint8_t *port_info)
{
	port_info[29] = port_info[30] = 0x03;
	port_info[32] = 0x70 | (port_info[32] & 0x0f);
	port_info[35] = (port_info[35] & 0xf0) | 0x07;
	if (port_info[62]) {
		port_info[62] = (port_info[62] & 0xf0) | 0x03;
		port_info[63] = 0x03;
	}
}

/* Reports whether the program is to get what ibsim sent. */
static int take(void *umad)
{
	uint8_t *mad = umad_get_mad(umad);
	int response = mad[METHOD] & RESPONSE;

	if (umad_status(umad))
		return 0;
	if (response && is_port_info(mad))
		enable_up_to_edr(mad + SMP_DATA);
	append(umad, MAD_LEN, 0);
	return !response || close_request(mad);
}

int umad_recv(int port, void *umad, int *length, int timeout_ms)
{
	int64_t deadline = timeout_ms < 0 ? INT64_MAX : after(timeout_ms);
	int room = *length;

	do {
		*length = room;
		memset(umad, 0, umad_size() + MAD_LEN);
		int agent = next_recv(port, umad, length, TICK_MS);

		if (agent < 0 && agent != -ETIMEDOUT)
			return agent;
		pthread_mutex_lock(&lock);
		if (agent < 0 || !take(umad)) {
			agent = expire(port, umad);
			*length = MAD_LEN;
		}
		pthread_mutex_unlock(&lock);
		if (agent >= 0)
			return agent;
	} while (now() < deadline);
	return -(errno = ETIMEDOUT);
}
