// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: runtime MILLISECONDS BEFORE [AFTER [fork]]
 * Run generated code for that much CPU time, or have a forked child run it. BEFORE and AFTER are
 * shell commands, which get the perf map's path as $MAP, and the start of its line as $CODE.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* mov $0x100000, %ecx; 1: dec %ecx; jnz 1b; ret */
static const unsigned char loop[] = { 0xb9, 0, 0, 0x10, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };

int main(int argc, char **argv)
{
	void (*code)(void);
	char text[64];

	code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, loop, sizeof(loop));
	sprintf(text, "/tmp/perf-%d.map", getpid());
	setenv("MAP", text, 1);
	sprintf(text, "%lx %zx", (unsigned long)code, sizeof(loop));
	setenv("CODE", text, 1);

	if (system(argv[2]))
		return 1;
	if (argc > 4 && fork())
		return wait(NULL) < 0;
	while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000))
		code();
	return argc > 3 && system(argv[3]);
}
