// SPDX-License-Identifier: GPL-2.0
/* Compare the decoder with Zydis over all opcodes, and the executable segments of ELF files. */
#include <elf.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "unwind/x86/decode.h"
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

static void sweep_behind(const u8 *lead, size_t size)
{
	u8 bytes[LBR_CS_DECODE_BYTES] = {};
	unsigned int length;

	memcpy(bytes, lead, size);
	for (int opcode = 0; opcode < 256; opcode++) {
		/* All register forms, and each extension with (%rsp). */
		for (int modrm = 0x04; modrm < 256; modrm += modrm < 0x40 ? 8 : 1) {
			if (modrm == 0x44)
				modrm = 0xc0;
			bytes[size] = opcode;
			bytes[size + 1] = modrm;
			bytes[size + 2] = 0x24;
			counts[compare_with_zydis(bytes, &length)]++;
		}
	}
}

/* Every opcode of every map, with each prefix that selects among them and several operands. */
static void sweep_opcodes(void)
{
	static const char *const leads[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	static const char *const prefixes[] = { "", "\x66", "\xf2", "\xf3", "\x67" };
	u8 lead[8];

	for (size_t i = 0; i < ARRAY_SIZE(leads) * ARRAY_SIZE(prefixes) * 2; i++) {
		int size = snprintf((char *)lead, sizeof(lead), "%s%s%s", prefixes[i / 8],
				    i & 4 ? "\x48" : "", leads[i % 4]);

		sweep_behind(lead, size);
	}
	for (u8 map = 1; map < 8; map++) {
		for (u8 variant = 0; variant < 16; variant++) {
			u8 wide = (variant & 8) << 4, length = variant & 4, prefix = variant & 3;
			u8 vex[] = { 0xc4, 0xe0 | map, wide | 0x78 | length | prefix };
			u8 evex[] = { 0x62, 0xf0 | map, wide | 0x7c | prefix, length << 4 | 8 };

			sweep_behind(vex, sizeof(vex));
			sweep_behind(evex, sizeof(evex));
		}
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		error(2, 0, "usage: sweep FILE...");
	sweep_opcodes();
	for (int i = 1; i < argc; i++)
		sweep_file(argv[i]);
	printf("same %lu different %lu skipped %lu\n", counts[ZYDIS_SAME], counts[ZYDIS_DIFFERENT],
	       counts[ZYDIS_SKIPPED]);
	return counts[ZYDIS_DIFFERENT] || !counts[ZYDIS_SAME];
}
