/* Reads and writes a disk or a file in turn, one request at a time and past the page cache, and prints how long each took.
 *
 *   io PATH [NAME=VALUE...]
 *
 * Every option, with its default, is an opt() or text() call below. */
#define _GNU_SOURCE
#include <fcntl.h>

#include "common.h"

int main(int argc, char **argv) {
  must(argc < 2, "usage: io PATH [NAME=VALUE...]");
  setlinebuf(stdout);
  args = argv;
  const char *pattern = text("pattern", "wr"); /* a letter for each request, repeated */
  long size = opt("size", 2048), count = opt("count", 12);
  int file = open(argv[1], O_RDWR | O_DIRECT);
  must(file < 0, argv[1]);
  char *buffer = memset(aligned_alloc(4096, size), 0, size);
  for (long n = 0; n < count; n++) {
    int writes = pattern[n % strlen(pattern)] == 'w';
    usleep(1000 * opt("gap", 50));
    /* Said first, so that a request that never ends leaves its line. */
    printf("%s %ld bytes: ", writes ? "write" : "read", size), fflush(stdout);
    long began = now_us();
    must((writes ? pwrite(file, buffer, size, n * size) : pread(file, buffer, size, n * size)) != size, "failed");
    printf("%ld us\n", now_us() - began);
  }
  return 0;
}
