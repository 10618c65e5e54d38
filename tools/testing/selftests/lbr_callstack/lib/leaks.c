// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "leaks.h"
#include "machine.h"

#define MEMINFO			"/proc/meminfo"
#define KMEMLEAK		"/sys/kernel/debug/kmemleak"
/* kmemleak ignores younger objects. */
#define KMEMLEAK_AGE_SECONDS	5

/* This also empties KASAN's quarantine, which holds on to freed objects. */
static void shrink_slabs(void)
{
	glob_t caches;

	if (glob("/sys/kernel/slab/*/shrink", 0, NULL, &caches))
		die("cannot list the slab caches");
	for (size_t i = 0; i < caches.gl_pathc; i++)
		must_write(caches.gl_pathv[i], "1");
	globfree(&caches);
}

/* How objects are scattered over their slabs differs from run to run. */
static long free_slab_bytes(void)
{
	FILE *file = fopen("/proc/slabinfo", "re");
	long total = 0, used, objects, size;
	char line[256];

	if (!file)
		die("cannot read /proc/slabinfo");
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*s %ld %ld %ld", &used, &objects, &size) == 3)
			total += (objects - used) * size;
	}
	fclose(file);
	return total;
}

long kernel_kib(void)
{
	/* Cached pages pin inodes. The second pass gets what the first one freed through RCU. */
	for (int pass = 0; pass < 2; pass++) {
		must_write("/proc/sys/vm/drop_caches", "3");
		sleep(1);
		shrink_slabs();
	}
	must_write("/proc/sys/vm/stat_refresh", "1");
	return read_field(MEMINFO, "Slab:") - free_slab_bytes() / 1024 +
	       read_field(MEMINFO, "VmallocUsed:") + read_field(MEMINFO, "Percpu:");
}

void kmemleak_stop_scanning(void)
{
	must_write(KMEMLEAK, "scan=off");
}

/* When sysfs_slab_add() fails, Linux 6.12 never frees the name that it gave the kobject. */
static bool is_linux_leak(const char *report)
{
	return strstr(report, " kobject_set_name_vargs+") && strstr(report, " sysfs_slab_add+");
}

bool kmemleak_is_silent(void)
{
	char *reports = NULL, *next;
	bool silent = true;
	size_t size = 0;
	FILE *file;

	/* It reports an object only if two scans in a row find it unchanged. */
	sleep(KMEMLEAK_AGE_SECONDS);
	must_write(KMEMLEAK, "scan");
	must_write(KMEMLEAK, "scan");

	file = fopen(KMEMLEAK, "re");
	if (!file)
		die("cannot read " KMEMLEAK);
	for (next = getdelim(&reports, &size, '\0', file) > 0 ? reports : NULL; next;) {
		char *report = next;

		next = strstr(report, "\nunreferenced object");
		if (next)
			*next++ = '\0';
		if (is_linux_leak(report))
			continue;
		silent = false;
		while (report)
			printf("# %s\n", strsep(&report, "\n"));
	}
	free(reports);
	fclose(file);
	return silent;
}
