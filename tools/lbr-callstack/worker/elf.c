// SPDX-License-Identifier: GPL-2.0
/* Small questions about an ELF file. Call these only in the sandbox. */
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "worker.h"

/* The result is NULL unless @fd is an ELF file. libelf and the functions here accept NULL. */
Elf *open_elf(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	return elf_kind(elf) == ELF_K_ELF ? elf : NULL;
}

struct build_id build_id_of(Elf *elf)
{
	struct build_id id = {};
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size > 0 && size <= MAX_BUILD_ID_SIZE) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	return id;
}

bool same_build_id(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, PERF_BUILD_ID_SIZE);
}

const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(elf, &names) ? "" : elf_strptr(elf, names, header->sh_name) ?: "";
}

/* Only a section that has content counts. */
Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(section_name(elf, header), name))
			break;
	return section;
}

bool has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return find_section(elf, ".debug_info", &header) ||
	       find_section(elf, ".zdebug_info", &header);
}

/* From where distributions put them, below the directory @root. */
int open_installed_debug_file(int root, const struct build_id *id)
{
	int fd = open_plain(root, "usr/lib/debug/%s.debug", build_id_path(id));
	struct build_id found = build_id_of(open_elf(fd));

	return same_build_id(&found, id) ? fd : -1;
}
