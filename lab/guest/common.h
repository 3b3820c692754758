/* What the guests' programs share. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The command line, whose options are written NAME=VALUE. */
static char **args;

static inline const char *text(const char *name, const char *fallback) {
  for (char **a = args; *a; a++)
    if (!strncmp(*a, name, strlen(name)) && (*a)[strlen(name)] == '=') return *a + strlen(name) + 1;
  return fallback;
}
static inline long opt(const char *name, long fallback) {
  const char *value = text(name, NULL);
  return value ? strtol(value, NULL, 0) : fallback;
}
static inline long now_us(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000 + t.tv_nsec / 1000;
}
static inline long now_ms(void) { return now_us() / 1000; }
static inline void must(int failed, const char *what) {
  if (failed) { perror(what); exit(1); }
}

/* Without CM, these two take a new queue pair to where it can receive and send. */
static inline void make_initial(struct ibv_qp *qp, struct ibv_qp_attr *a) {
  a->qp_state = IBV_QPS_INIT;
  must(ibv_modify_qp(qp, a, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS), "to INIT");
}
static inline void make_ready(struct ibv_qp *qp, struct ibv_qp_attr *a) {
  a->qp_state = IBV_QPS_RTR;
  must(ibv_modify_qp(qp, a, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER), "to RTR");
  a->qp_state = IBV_QPS_RTS;
  must(ibv_modify_qp(qp, a, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                     IBV_QP_MAX_QP_RD_ATOMIC), "to RTS");
}
