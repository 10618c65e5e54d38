// SPDX-License-Identifier: GPL-2.0
/* Compare the decoder with Zydis over the executable segments of ELF files. */
#include <elf.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unwind/decode.h"
#include "zydis.h"

static unsigned long counts[ZYDIS_DIFFERENT + 1];

static void sweep_segments(const u8 *image, size_t size)
{
	const Elf64_Ehdr *header = (const void *)image;
	const Elf64_Phdr *segment = (const void *)(image + header->e_phoff);
	unsigned int length;

	for (int i = 0; i < header->e_phnum; i++, segment++) {
		size_t end = segment->p_offset + segment->p_filesz;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (size_t at = segment->p_offset; at < end && at + LBR_CS_DECODE_BYTES <= size;
		     at += length)
			counts[compare_with_zydis(image + at, &length)]++;
	}
}

/* Linker scripts are named like libraries, so other files are passed over. */
static void sweep_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	const Elf64_Ehdr *header;
	struct stat status;
	size_t size;

	if (fd < 0 || fstat(fd, &status))
		error(2, errno, "%s", path);
	size = status.st_size;
	header = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (header == MAP_FAILED)
		error(2, errno, "%s", path);
	if (size >= sizeof(*header) && !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	    header->e_machine == EM_X86_64 && header->e_phoff < size &&
	    header->e_phnum * sizeof(Elf64_Phdr) <= size - header->e_phoff)
		sweep_segments((const u8 *)header, size);
	munmap((void *)header, size);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		error(2, 0, "usage: sweep FILE...");
	for (int i = 1; i < argc; i++)
		sweep_file(argv[i]);
	printf("same %lu different %lu skipped %lu\n", counts[ZYDIS_SAME], counts[ZYDIS_DIFFERENT],
	       counts[ZYDIS_SKIPPED]);
	return counts[ZYDIS_DIFFERENT] || !counts[ZYDIS_SAME];
}
