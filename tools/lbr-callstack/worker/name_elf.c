// SPDX-License-Identifier: GPL-2.0
/* Name offsets into an ELF file, from its copy and from whatever debug file there is. */
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <unistd.h>

#include "worker.h"

/* libdw's tables take some times the size of the DWARF, which may also be compressed. */
#define BASE_MEMORY		(96 * MIB)
#define MEMORY_PER_BYTE		16
#define MOST_MEMORY		(4 * GIB)
#define MEMORY_PER_QUERY	1024

/* The library takes longer to load than most jobs take, so only who has set a server pays. */
static int download(const char *function, const struct build_id *id)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	debuginfod_client *client;
	int fd;

	if (!library || !id->size)
		return -1;
	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, function);
	end = dlsym(library, "debuginfod_end");
	client = begin();
	fd = find(client, id->bytes, id->size, NULL);
	/* No connection may be left for the sandbox. */
	end(client);
	return fd;
}

static u64 bytes_in(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : MIN(status.st_blocks * 512, status.st_size);
}

static bool has_content(int fd)
{
	return lseek(fd, 0, SEEK_END) > 0;
}

/* The files that perf makes for generated code have only sections. */
static bool find_address(Elf *elf, u64 offset, u64 *address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Phdr load;

	for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
		if (load.p_type == PT_LOAD && offset - load.p_offset < load.p_filesz) {
			*address = load.p_vaddr + offset - load.p_offset;
			return true;
		}
	}
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    offset - header.sh_offset < header.sh_size) {
			*address = header.sh_addr + offset - header.sh_offset;
			return true;
		}
	}
	return false;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct query *)a)->address, ((const struct query *)b)->address);
}

static struct queries make_queries(Elf *elf, const u64 *offsets, size_t count)
{
	struct queries queries = { allocate(count * sizeof(struct query)) };

	for (size_t i = 0; i < count; i++) {
		struct query *query = &queries.items[queries.count];

		*query = (struct query){ .index = i, .offset = offsets[i] };
		queries.count += find_address(elf, offsets[i], &query->address);
	}
	qsort(queries.items, queries.count, sizeof(struct query), by_address);
	return queries;
}

static void answer_from_symbols(const struct queries *queries)
{
	struct buffer frames = {};

	for (size_t i = 0; i < queries->count; i++) {
		const struct query *query = &queries->items[i];

		/* Neighbours often lie in one function. */
		if (!i || query->symbol != query[-1].symbol) {
			char *name = query->symbol ? demangle(query->symbol) : NULL;

			frames.size = 0;
			if (name)
				add_frame(&frames, name, "", 0);
			free(name);
		}
		send_answer(query, &frames);
	}
	flush_answers();
}

/* Only a server's word is behind a download. */
static Elf *open_with_id(int fd, const struct build_id *wanted)
{
	Elf *elf = open_elf(fd);
	struct build_id id = build_id_of(elf);

	return same_build_id(&id, wanted) ? elf : NULL;
}

void name_elf(const struct request *request, const u64 *offsets)
{
	const struct build_id *id = &request->id.build_id;
	bool copied = has_content(FD_COPY), debug_copied = has_content(FD_SECOND_COPY);
	int fd = copied ? FD_COPY : download("debuginfod_find_executable", id);
	int debug_fd = debug_copied ? FD_SECOND_COPY : -1;
	struct queries queries;
	Elf *elf, *debug;
	u64 memory;

	if (!debug_copied && !request->has_dwarf && id->size) {
		debug_fd = open_plain(AT_FDCWD, "/usr/lib/debug/%s.debug", build_id_path(id));
		if (debug_fd < 0 && request->may_download)
			debug_fd = download("debuginfod_find_debuginfo", id);
	}
	memory = BASE_MEMORY + MEMORY_PER_BYTE * (bytes_in(fd) + bytes_in(debug_fd));
	enter_sandbox(MIN(memory, MOST_MEMORY) + request->count * MEMORY_PER_QUERY, request->room);

	elf = copied ? open_elf(fd) : open_with_id(fd, id);
	debug = debug_copied ? open_elf(debug_fd) : open_with_id(debug_fd, id);
	if (!elf)
		return;
	queries = make_queries(elf, offsets, request->count);
	find_function_bounds(elf, &queries);
	find_symbols(elf, fd, debug, &queries);
	answer_from_symbols(&queries);

	if (request->skips_dwarf)
		return;
	/* A copy that was cut short has the headers of its DWARF, but not all of it. */
	if (debug && (!debug_copied || request->has_dwarf))
		answer_from_dwarf(debug, &queries);
	else if (!copied || request->has_dwarf)
		answer_from_dwarf(elf, &queries);
}
