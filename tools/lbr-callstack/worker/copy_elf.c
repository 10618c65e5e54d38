// SPDX-License-Identifier: GPL-2.0
/*
 * Find the very file that a process mapped, and copy the parts of it that give names.
 *
 * A copy is a sparse file with each part at its old offset, so it is an ELF file too.
 */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "worker.h"

#define MEMORY_LIMIT	(32 * MIB)
#define LARGEST_FILE	(64 * GIB)
#define CHUNK_SIZE	(64 << 10)
/* No real table has more zeroes than this beyond its other bytes. A sparse file may claim to. */
#define MOST_ZEROES	(4 * MIB)
#define MAX_CANDIDATES	10
#define MAX_ROOTS	3

/* A file that may be the one. Without the sandbox we can open it, but must not parse it. */
struct candidate {
	int fd;
	struct stat status;
	/* It has the inode of the mapping, and the content that it had when it was mapped. */
	bool same_inode;
};

struct search {
	const struct request *request;
	struct candidate candidates[MAX_CANDIDATES];
	size_t nr_candidates;
	/* The roots of the process, of its ancestor, and ours. Any may be -1. */
	int roots[MAX_ROOTS];
	/* The file's directory below each of them. */
	int directories[MAX_ROOTS];
	/* Another file took the path between the mapping and the end of the recording. */
	bool replaced_meanwhile;
	enum outcome failure;
};

/* If a process has the file mapped @still, then a later ctime is only from a rename or such. */
static void consider(struct search *search, int located, bool still)
{
	struct candidate *candidate = &search->candidates[search->nr_candidates];
	const struct request *request = search->request;
	bool unchanged, same_number;
	s64 changed_at;

	candidate->fd = open_located(located, &candidate->status);
	if (candidate->fd < 0) {
		if (errno == EACCES && !still)
			search->failure = OUTCOME_DENIED;
		return;
	}
	search->nr_candidates++;
	changed_at = nanoseconds(candidate->status.st_ctim);
	unchanged = still || changed_at <= request->mapped_at;
	/* The oldest kind of record has no inode, so only its path and its time can tell. */
	same_number = request->id.inode ?
		      has_inode(candidate->fd, &candidate->status, &request->id) : !still;
	candidate->same_inode = same_number && unchanged;
	/* perf itself changes the ctime, when it links the file into its cache. */
	if (!unchanged && changed_at <= request->recording_ended_at && request->id.inode &&
	    (!same_number || nanoseconds(candidate->status.st_mtim) > request->mapped_at))
		search->replaced_meanwhile = true;
}

static void consider_path(struct search *search, bool still, const char *directory,
			  const char *name, const char *suffix)
{
	char *path;

	if (asprintf(&path, "%s/%s%s", directory, name, suffix) > 0)
		consider(search, open(path, O_PATH), still);
}

static void open_candidates(struct search *search)
{
	const struct request *request = search->request;
	char *directory = dirname(strdupa(request->path));
	char process[32], mapping[64];
	bool replaced_meanwhile;

	/* These work even if the file is deleted. The first needs root. */
	snprintf(process, sizeof(process), "/proc/%u", request->tid);
	snprintf(mapping, sizeof(mapping), "map_files/%llx-%llx", request->start, request->end);
	consider_path(search, true, process, mapping, "");
	consider_path(search, true, process, "exe", "");

	search->roots[0] = open_directory("/proc/%u/root", request->tid);
	if (search->roots[0] < 0)
		search->roots[0] = open_directory("/proc/%u/root", request->pid);
	search->roots[1] = open_directory("/proc/%u/root", request->ancestor);
	search->roots[2] = open_directory("/");
	for (int i = 0; i < MAX_ROOTS; i++) {
		int root = i == MAX_ROOTS - 1 ? AT_FDCWD : search->roots[i];

		/* The kernel's paths have no links, but another machine may have had none here. */
		consider(search, locate_below(root, request->path, !request->live), false);
		search->directories[i] = locate_below(root, directory, !request->live);
	}

	if (!request->id.build_id.size)
		return;
	/* perf's own cache, and the links that Fedora's packages install. */
	replaced_meanwhile = search->replaced_meanwhile;
	if (getenv("HOME")) {
		char cache[PATH_MAX];

		snprintf(cache, sizeof(cache), "%s/.debug", getenv("HOME"));
		consider_path(search, false, cache, build_id_path(&request->id.build_id), "/elf");
		consider_path(search, false, cache, build_id_path(&request->id.build_id), "/vdso");
	}
	consider_path(search, false, "/usr/lib", build_id_path(&request->id.build_id), "");
	search->replaced_meanwhile = replaced_meanwhile;
}

/* Every 64-bit process of one kernel has the same. */
static void consider_our_vdso(struct search *search)
{
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);
	struct candidate *candidate = &search->candidates[search->nr_candidates];

	if (!header || search->request->start <= UINT32_MAX)
		return;
	candidate->fd = memfd_create("vdso", 0);
	write_all(candidate->fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
	fstat(candidate->fd, &candidate->status);
	/* The reader asks without a build ID only if the recording is from this kernel. */
	candidate->same_inode = true;
	search->nr_candidates++;
}

static const struct candidate *choose(struct search *search)
{
	const struct file_id *id = &search->request->id;
	bool by_build_id = id->build_id.size &&
			   !(id->read_afterwards && search->replaced_meanwhile);

	for (size_t i = 0; i < search->nr_candidates; i++) {
		const struct candidate *candidate = &search->candidates[i];
		struct build_id found = {};

		if (by_build_id)
			found = build_id_of(open_elf(candidate->fd));
		if (by_build_id ? same_build_id(&found, &id->build_id) : candidate->same_inode)
			return candidate;
	}
	if (search->nr_candidates && search->failure == OUTCOME_ABSENT)
		search->failure = OUTCOME_REPLACED;
	return NULL;
}

struct copier {
	int from, to;
	u64 room;
	enum outcome outcome;
};

static void copy_range(struct copier *copier, u64 offset, u64 size)
{
	static char chunk[CHUNK_SIZE];
	s64 excess_zeroes = 0;

	if (size > copier->room)
		copier->outcome = OUTCOME_NO_ROOM;
	else
		copier->room -= size;
	while (size && copier->outcome == OUTCOME_COPIED) {
		ssize_t got = pread(copier->from, chunk, MIN(size, sizeof(chunk)), offset);

		if (got <= 0 || excess_zeroes > (s64)MOST_ZEROES) {
			copier->outcome = OUTCOME_DAMAGED;
			return;
		}
		if (!chunk[0] && !memcmp(chunk, chunk + 1, got - 1)) {
			excess_zeroes += got;
		} else {
			excess_zeroes -= got;
			if (pwrite(copier->to, chunk, got, offset) != got)
				copier->outcome = OUTCOME_NO_ROOM;
		}
		offset += got;
		size -= got;
	}
}

static bool is_one_of(const char *name, const char * const *names)
{
	while (*names && strcmp(name, *names))
		names++;
	return *names;
}

static bool gives_symbols(const GElf_Shdr *header, const char *name)
{
	static const char * const names[] = {
		".eh_frame", ".gnu_debugdata", ".plt", ".plt.sec", ".rela.plt", NULL
	};

	return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM ||
	       header->sh_type == SHT_STRTAB || header->sh_type == SHT_NOTE ||
	       is_one_of(name, names);
}

/* Where variables are, and macros, take half of DWARF and name nothing. */
static bool gives_lines(const GElf_Shdr *header, const char *name)
{
	static const char * const kinds[] = {
		"abbrev", "addr", "info", "line", "line_str", "ranges", "rnglists", "str",
		"str_offsets", "sup", NULL
	};

	if (starts_with(name, ".debug_") || starts_with(name, ".zdebug_"))
		return is_one_of(strchr(name, '_') + 1, kinds);
	return !strcmp(name, ".gnu_debugaltlink");
}

static void copy_sections(struct copier *copier, Elf *elf,
			  bool (*wanted)(const GElf_Shdr *, const char *))
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    wanted(&header, section_name(elf, &header)))
			copy_range(copier, header.sh_offset, header.sh_size);
}

/* Without section headers, all we know is that the unwind table shares its index's segment. */
static void copy_unwind_index(struct copier *copier, Elf *elf, bool has_sections)
{
	GElf_Phdr index, load;

	for (int i = 0; gelf_getphdr(elf, i, &index); i++) {
		if (index.p_type != PT_GNU_EH_FRAME)
			continue;
		copy_range(copier, index.p_offset, index.p_filesz);
		for (int j = 0; !has_sections && gelf_getphdr(elf, j, &load); j++)
			if (load.p_type == PT_LOAD && index.p_vaddr - load.p_vaddr < load.p_filesz)
				copy_range(copier, load.p_offset, load.p_filesz);
		return;
	}
}

static void copy_symbols(struct copier *copier, Elf *elf)
{
	size_t nr_sections, nr_segments;
	struct stat status;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &nr_sections) ||
	    elf_getphdrnum(elf, &nr_segments) || fstat(copier->from, &status) ||
	    (u64)status.st_size > LARGEST_FILE || ftruncate(copier->to, status.st_size)) {
		copier->outcome = OUTCOME_DAMAGED;
		return;
	}
	copy_range(copier, 0, gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT));
	copy_range(copier, header.e_phoff, gelf_fsize(elf, ELF_T_PHDR, nr_segments, EV_CURRENT));
	copy_range(copier, header.e_shoff, gelf_fsize(elf, ELF_T_SHDR, nr_sections, EV_CURRENT));
	copy_sections(copier, elf, gives_symbols);
	copy_unwind_index(copier, elf, nr_sections);
}

static bool belongs_to(int debug_fd, const struct build_id *id, u32 checksum)
{
	Elf *debug = open_elf(debug_fd);
	struct build_id found = build_id_of(debug);
	const char *bytes;
	size_t size;

	if (id->size)
		return same_build_id(&found, id);
	bytes = elf_rawfile(debug, &size);
	return bytes && crc32_z(0, (const u8 *)bytes, size) == checksum;
}

/* It looks where GDB does. */
static int open_debug_file(const struct search *search, Elf *elf, const struct build_id *id)
{
	const char *directory = dirname(strdupa(search->request->path));
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);

	for (int i = 0; i < MAX_ROOTS; i++) {
		int fd = open_installed_debug_file(search->roots[i], id);
		int places[3];

		if (fd >= 0)
			return fd;
		if (!link || strchr(link, '/'))
			continue;
		places[0] = open_plain(search->directories[i], ".debug/%s", link);
		places[1] = open_plain(search->roots[i], "usr/lib/debug%s/%s", directory, link);
		places[2] = open_plain(search->directories[i], "%s", link);
		for (size_t j = 0; j < ARRAY_SIZE(places); j++)
			if (belongs_to(places[j], id, checksum))
				return places[j];
	}
	return -1;
}

static void send_reply(struct copy_reply *reply, enum outcome outcome)
{
	reply->outcome = outcome;
	write_all(FD_REPLY, reply, sizeof(*reply));
}

/* Whether the worker that names addresses will find this file by itself. */
static bool is_installed_here(const struct search *search, const struct build_id *id)
{
	return open_installed_debug_file(search->roots[MAX_ROOTS - 1], id) >= 0;
}

static struct stamp stamp_of(const struct stat *status)
{
	return (struct stamp){ status->st_dev, status->st_ino, status->st_size,
			       nanoseconds(status->st_ctim) };
}

/* Reports the symbols first, so that they count even if the rest is too slow or too large. */
static void copy_candidate(const struct search *search, const struct candidate *candidate)
{
	struct copier copier = { candidate->fd, FD_COPY, search->request->room, OUTCOME_COPIED };
	struct copy_reply reply = { .stamp = stamp_of(&candidate->status) };
	Elf *elf = open_elf(candidate->fd);
	struct stat afterwards;
	GElf_Shdr header;

	if (!memcmp(&reply.stamp, &search->request->known, sizeof(reply.stamp))) {
		send_reply(&reply, OUTCOME_UNCHANGED);
		return;
	}
	reply.build_id = build_id_of(elf);
	reply.stripped = !find_section(elf, ".symtab", &header);
	copy_symbols(&copier, elf);
	if (fstat(candidate->fd, &afterwards) ||
	    nanoseconds(afterwards.st_mtim) != nanoseconds(candidate->status.st_mtim))
		copier.outcome = OUTCOME_REPLACED;
	send_reply(&reply, copier.outcome);
	if (copier.outcome != OUTCOME_COPIED)
		return;

	if (!has_dwarf(elf)) {
		if (is_installed_here(search, &reply.build_id))
			return;
		copier.from = open_debug_file(search, elf, &reply.build_id);
		copier.to = FD_SECOND_COPY;
		elf = open_elf(copier.from);
		copy_symbols(&copier, elf);
		if (copier.outcome != OUTCOME_COPIED) {
			(void)!ftruncate(FD_SECOND_COPY, 0);
			return;
		}
	}
	copy_sections(&copier, elf, gives_lines);
	reply.has_dwarf = copier.outcome == OUTCOME_COPIED;
	send_reply(&reply, OUTCOME_COPIED);
}

void copy_elf(const struct request *request)
{
	struct search search = { .request = request, .failure = OUTCOME_ABSENT };
	const struct candidate *candidate;

	open_candidates(&search);
	if (!strcmp(request->path, "[vdso]")) {
		/* Without a build ID, any file would pass for it. */
		if (!request->id.build_id.size)
			search.nr_candidates = 0;
		consider_our_vdso(&search);
	}
	enter_sandbox(MEMORY_LIMIT, LARGEST_FILE);
	candidate = choose(&search);
	if (candidate)
		copy_candidate(&search, candidate);
	else
		send_reply(&(struct copy_reply){}, search.failure);
}
