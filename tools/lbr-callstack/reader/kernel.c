// SPDX-License-Identifier: GPL-2.0
/* They come from /proc/kallsyms, or for another kernel from the copy in perf's cache. */
#include <stdio.h>
#include <sys/utsname.h>

#include "input.h"
#include "kernel.h"

#define KERNEL_PATH	"[kernel.kallsyms]"
#define PAGE		4096ULL
/* Names of BPF programs that are gone stay until the next reading. */
#define MOST_ADDED	MIB

struct symbol {
	u64 start;
	/* The size is that of a symbol's own record, or else as much as is safe to assume. */
	u32 size;
	/* An offset into @names. */
	u32 name;
};

static struct buffer symbols, names;
static bool is_loaded;
static u32 generation;
static size_t size_when_loaded;
static struct buffer module_list;

/* The recorded kernel: a symbol and its address, and where each module began, by its name. */
static char reference[64];
static u64 reference_address;
static struct build_id recorded_id;
static bool has_other_release;
static struct table module_starts = TABLE_OF(u64);

void kernel_released(const char *release)
{
	struct utsname ours;

	has_other_release = *release && !uname(&ours) && strcmp(release, ours.release);
}

/* The @path of a module is that of its file, or its name in brackets. */
void kernel_mapped(const char *path, const struct build_id *id, u64 start, u64 offset)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (*path == '[');
	char name[64];

	if (starts_with(path, KERNEL_PATH)) {
		snprintf(reference, sizeof(reference), "%s", path + strlen(KERNEL_PATH));
		reference_address = offset;
		recorded_id = *(id->size ? id : listed_build_id(KERNEL_PATH) ?: id);
		return;
	}
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(base, ".]"), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	*(u64 *)table_get(&module_starts, name, strlen(name)) = start;
}

bool is_running_kernel(void)
{
	struct buffer notes = {};
	bool same;

	if (recording.live)
		return true;
	if (has_other_release || !recorded_id.size)
		return !has_other_release;
	buffer_read_file(&notes, "/sys/kernel/notes");
	same = !notes.size || memmem(notes.data, notes.size, recorded_id.bytes, recorded_id.size);
	buffer_free(&notes);
	return same;
}

static FILE *open_list(void)
{
	char path[PATH_MAX];
	int length;

	if (is_running_kernel())
		return fopen("/proc/kallsyms", "re");
	length = snprintf(path, sizeof(path), "%.3000s/.debug/.build-id/", getenv("HOME") ?: "");
	for (u32 i = 0; i < recorded_id.size; i++)
		length += sprintf(path + length, i ? "%02x" : "%02x/", recorded_id.bytes[i]);
	strcpy(path + length, "/kallsyms");
	return fopen(path, "re");
}

static const char *name_of(const struct symbol *symbol)
{
	return names.data + symbol->name;
}

/* Of aliases the last one counts: the one with the fewest underscores in front. */
static int by_address(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;

	return COMPARE(a->start, b->start) ?:
	       COMPARE(strspn(name_of(b), "_"), strspn(name_of(a), "_")) ?:
	       COMPARE(a->name, b->name);
}

/*
 * The symbols from index @first on are one @module's, or the kernel's own. After a reboot they
 * have moved, and @shift says how far the kernel's own have.
 */
static void end_group(size_t first, const char *module, u64 shift)
{
	size_t count = buffer_count(&symbols, struct symbol) - first;
	struct symbol *group = (struct symbol *)symbols.data + first;

	if (!count)
		return;
	qsort(group, count, sizeof(*group), by_address);
	if (shift && *module) {
		u64 *start = table_find(&module_starts, module, strlen(module));

		if (!start) {
			symbols.size = first * sizeof(*group);
			return;
		}
		shift = (group->start & -PAGE) - *start;
	}
	for (size_t i = 0; i < count; i++) {
		u64 end = i + 1 < count ? group[i + 1].start : (group[i].start & -PAGE) + 2 * PAGE;

		group[i].size = MIN(end - group[i].start, MIB);
		group[i].start -= shift;
	}
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]" unless it is the kernel's own. */
static void load(void)
{
	char module[64] = "", *line = NULL;
	FILE *list = open_list();
	size_t capacity, first = 0;
	u64 shift = 0;

	is_loaded = true;
	generation++;
	symbols.size = 0;
	names.size = 0;
	while (list && getline(&line, &capacity, list) > 0) {
		char *rest, *name, *its_module;
		struct symbol symbol = { strtoull(line, &rest, 16), 0, names.size };

		/* Those who may not see the addresses get zeroes. */
		if (!symbol.start || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
			continue;
		rest += 3;
		name = strsep(&rest, "\t\n");
		its_module = rest && *rest == '[' ? strsep(&rest, "]") + 1 : "";
		if (strcmp(its_module, module)) {
			end_group(first, module, shift);
			first = buffer_count(&symbols, struct symbol);
			snprintf(module, sizeof(module), "%s", its_module);
		}
		if (reference_address && !*module && !strcmp(name, reference))
			shift = symbol.start - reference_address;
		/* The padding before each function would double the table, and never runs. */
		if (starts_with(name, "__pfx_") && !*module)
			continue;
		buffer_push(&symbols, symbol);
		buffer_add_string(&names, name);
	}
	end_group(first, module, shift);
	if (symbols.size)
		qsort(symbols.data, buffer_count(&symbols, struct symbol), sizeof(struct symbol),
		      by_address);
	size_when_loaded = names.size;
	free(line);
	if (list)
		fclose(list);
}

/* The number of symbols that begin at or below @address. */
static size_t count_up_to(u64 address)
{
	size_t low = 0, high;

	if (!is_loaded)
		load();
	for (high = buffer_count(&symbols, struct symbol); low < high;) {
		size_t middle = (low + high) / 2;

		if (((struct symbol *)symbols.data)[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The name, or NULL. No other name ever has the same @serial, and none has 0. */
const char *kernel_symbol(u64 address, u64 *serial)
{
	size_t count = count_up_to(address);
	const struct symbol *symbol = count ? (struct symbol *)symbols.data + count - 1 : NULL;

	*serial = 0;
	if (!symbol || address - symbol->start >= symbol->size)
		return NULL;
	*serial = (u64)generation << 32 | symbol->name;
	return name_of(symbol);
}

/* A BPF program or a trampoline comes or goes. */
void kernel_symbol_changed(u64 start, u32 size, const char *name, bool is_removed)
{
	size_t count, same;
	struct symbol *place;

	if (recording.live && !is_loaded)
		return;
	count = count_up_to(start);
	same = count && ((struct symbol *)symbols.data)[count - 1].start == start;
	place = buffer_splice(&symbols, (count - same) * sizeof(*place), same * sizeof(*place),
			      is_removed ? 0 : sizeof(*place));
	if (!is_removed) {
		*place = (struct symbol){ start, size, names.size };
		buffer_add_string(&names, name);
	}
}

/* No record tells of a module. Reading all symbols is costly, so do it only when one has moved. */
void refresh_kernel_symbols(void)
{
	struct buffer text = {}, list = {};
	char *rest, *line;

	buffer_read_file(&text, "/proc/modules");
	/* The name and the address. The counts of users between them change all the time. */
	for (rest = text.data; (line = strsep(&rest, "\n"));) {
		buffer_add(&list, line, strcspn(line, " "));
		buffer_add_string(&list, strstr(line, " 0x") ?: "");
	}
	if (list.size != module_list.size || memcmp(list.data, module_list.data, list.size) ||
	    names.size > size_when_loaded + MOST_ADDED)
		load();
	buffer_free(&text);
	buffer_free(&module_list);
	module_list = list;
}

/* An address within the function, also if taken as a return address. Else one that has no name. */
u64 kernel_address(const char *name)
{
	static struct table known = TABLE_OF(u64);
	u64 *address = table_get(&known, name, strlen(name));
	const struct symbol *symbol;

	if (*address)
		return *address;
	count_up_to(0);
	*address = 1ULL << 63 | PAGE;
	buffer_for_each(symbol, &symbols)
		if (!strcmp(name_of(symbol), name))
			*address = symbol->start + 1;
	return *address;
}
