/* ask LID: sends the SA request on standard input as a host's kernel would, and prints the outcome. */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAD_LEN = 256, CLASS_SA = 3, SA_VERSION = 2, TIMEOUT_MS = 1000, RETRIES = 2 };

int main(int argc, char **argv)
{
	int port = umad_open_port(NULL, 0), agent = umad_register(port, CLASS_SA, SA_VERSION, 0, NULL), length = MAD_LEN;
	void *umad = umad_alloc(1, umad_size() + MAD_LEN);
	uint8_t *mad = umad_get_mad(umad);

	if (argc != 2 || agent < 0 || fread(mad, MAD_LEN, 1, stdin) != 1)
		return 2;
	umad_set_addr(umad, atoi(argv[1]), 1, 0, (int)0x80010000);
	if (umad_send(port, agent, umad, length, TIMEOUT_MS, RETRIES) < 0 || umad_recv(port, umad, &length, -1) < 0)
		return 1;
	if (umad_status(umad))
		puts("timed out");
	else
		printf("status 0x%02x%02x\n", mad[4], mad[5]);
	return 0;
}
