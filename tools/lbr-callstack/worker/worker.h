/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_CALLSTACK_WORKER_H
#define LBR_CALLSTACK_WORKER_H

#include <gelf.h>
#include <sys/stat.h>

#include "protocol.h"

/* sandbox.c */
void limit_resources(u64 memory, u64 file_size);
void enter_sandbox(u64 memory, u64 file_size);

/* paths.c */
int open_directory(const char *format, ...) __attribute__((format(printf, 1, 2)));
int locate_below(int root, const char *path, bool follow_links);
int open_located(int located, struct stat *status);
int open_plain(int directory, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool has_inode(int fd, const struct stat *status, const struct file_id *id);
const char *build_id_path(const struct build_id *id);

/* elf.c */
Elf *open_elf(int fd);
struct build_id build_id_of(Elf *elf);
bool same_build_id(const struct build_id *a, const struct build_id *b);
const char *section_name(Elf *elf, const GElf_Shdr *header);
Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header);
bool has_dwarf(Elf *elf);
int open_installed_debug_file(int root, const struct build_id *id);

/* One offset of a request, and what is known of it so far. */
struct query {
	u32 index;
	/* As the file's symbols and tables count. */
	u64 address, offset;
	bool in_table, is_unstripped;
	u64 function_start;
	const char *symbol;
};

/* In order of address. */
struct queries {
	struct query *items;
	size_t count;
};

/* answers.c */
size_t first_query_from(const struct queries *queries, u64 address);
void add_frame(struct buffer *frames, const char *function, const char *source, u32 line);
void send_answer(const struct query *query, const struct buffer *frames);
void flush_answers(void);
char *demangle(const char *symbol);

/* Sources of names. */
void find_function_bounds(Elf *elf, struct queries *queries);
void find_symbols(Elf *elf, int fd, Elf *debug, struct queries *queries);
void answer_from_dwarf(Elf *elf, const struct queries *queries);

/* The jobs. */
void copy_elf(const struct request *request);
void name_elf(const struct request *request, const u64 *offsets);
void list_mappings(const struct request *request);
void copy_perf_map(const struct request *request);
void name_perf_map(const struct request *request, const u64 *addresses);

#endif
