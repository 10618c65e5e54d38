// SPDX-License-Identifier: GPL-2.0
/*
 * Find each address's symbol.
 *
 * A file has far more symbols than sampled addresses. So the addresses are sorted and each
 * symbol is offered to them once, which costs less than sorting the symbols.
 */
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <unistd.h>

#include "worker.h"

#define PLT_ENTRY_SIZE	16
/* jmp *OFFSET(%rip) */
#define INDIRECT_JUMP	"\xff\x25"

struct symbol {
	const char *name;
	u64 start, size;
	u8 binding;
	/* Its table lists local functions too. */
	bool complete;
};

struct choice {
	/* The best symbol whose range holds the address. */
	struct symbol holder;
	/* The last symbol that begins after the previous query's address, up to this one's. */
	struct symbol nearest;
};

struct matcher {
	struct queries *queries;
	struct choice *choices;
};

static int binding_rank(u8 binding)
{
	return binding == STB_GLOBAL ? 0 : binding == STB_WEAK ? 1 : 2;
}

/* Among aliases, the one that programmers call: malloc, not __GI___libc_malloc. */
static bool is_better(const struct symbol *new, const struct symbol *old)
{
	int order;

	if (!old->name || new->start != old->start)
		return !old->name || new->start > old->start;
	order = COMPARE(!new->size, !old->size) ?:
		COMPARE(strspn(new->name, "_"), strspn(old->name, "_")) ?:
		COMPARE(binding_rank(new->binding), binding_rank(old->binding)) ?:
		COMPARE(strcspn(new->name, "@"), strcspn(old->name, "@")) ?:
		strcmp(new->name, old->name);
	return order < 0;
}

static bool may_be_code(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);

	return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static void offer(struct matcher *matcher, size_t first, const GElf_Sym *entry, const char *name,
		  bool complete)
{
	struct symbol symbol = {
		name, entry->st_value, entry->st_size, GELF_ST_BIND(entry->st_info), complete
	};
	const struct queries *queries = matcher->queries;

	if (!name || !*name || first == queries->count)
		return;
	if (is_better(&symbol, &matcher->choices[first].nearest))
		matcher->choices[first].nearest = symbol;
	for (size_t i = first;
	     i < queries->count && queries->items[i].address - symbol.start < symbol.size; i++)
		if (is_better(&symbol, &matcher->choices[i].holder))
			matcher->choices[i].holder = symbol;
}

/* Returns whether @elf has a table of this @type. */
static bool offer_table(struct matcher *matcher, Elf *elf, u32 type)
{
	const struct queries *queries = matcher->queries;
	Elf_Scn *section = NULL;
	Elf_Data *table, *names;
	GElf_Shdr header;
	GElf_Sym entry;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	table = elf_getdata(section, NULL);
	names = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	if (!names || !names->d_buf || !names->d_size || ((char *)names->d_buf)[names->d_size - 1])
		return false;

	for (int i = 0; gelf_getsym(table, i, &entry); i++)
		if (may_be_code(&entry) && entry.st_name < names->d_size)
			offer(matcher, first_query_from(queries, entry.st_value), &entry,
			      names->d_buf + entry.st_name, type == SHT_SYMTAB);
	return true;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

/* Fedora keeps the local functions in a compressed ELF file within the file. libdwfl opens it. */
static void offer_debugdata(struct matcher *matcher, int fd)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_debug_file };
	Dwfl_Module *module = dwfl_report_elf(dwfl_begin(&callbacks), "", "", fd, 0, true);
	int count = dwfl_module_getsymtab(module);

	for (int i = 0; i < count; i++) {
		GElf_Addr address;
		GElf_Sym entry;
		const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL,
							   NULL);

		if (name && may_be_code(&entry))
			offer(matcher, first_query_from(matcher->queries, entry.st_value), &entry,
			      name, true);
	}
}

/* The function that the relocation of the GOT's @slot names. */
static const char *imported_name(Elf *elf, u64 slot)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *relocations = elf_getdata(find_section(elf, ".rela.plt", &header), NULL);
	Elf_Scn *symbols = relocations ? elf_getscn(elf, header.sh_link) : NULL;
	GElf_Rela relocation;
	GElf_Sym entry;

	if (!gelf_getshdr(symbols, &symbols_header))
		return NULL;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
		if (relocation.r_offset == slot && GELF_R_SYM(relocation.r_info) &&
		    gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation.r_info), &entry))
			return elf_strptr(elf, symbols_header.sh_link, entry.st_name);
	return NULL;
}

static void name_plt_entries(Elf *elf, const char *section, struct queries *queries)
{
	GElf_Shdr header;
	Elf_Data *code = elf_rawdata(find_section(elf, section, &header), NULL);

	if (!code)
		return;
	for (size_t i = first_query_from(queries, header.sh_addr); i < queries->count; i++) {
		struct query *query = &queries->items[i];
		u64 offset = (query->address - header.sh_addr) & -PLT_ENTRY_SIZE;
		struct cursor entry = { code->d_buf, code->d_size };
		const u8 *jump;
		const char *name;
		char *text;
		s32 distance;

		take(&entry, offset, 1);
		entry = take_part(&entry, PLT_ENTRY_SIZE);
		if (entry.overrun)
			return;
		jump = memmem(entry.at, PLT_ENTRY_SIZE - sizeof(distance), INDIRECT_JUMP, 2);
		if (!jump || query->symbol)
			continue;
		memcpy(&distance, jump + 2, sizeof(distance));
		name = imported_name(elf, header.sh_addr + (jump - (u8 *)code->d_buf) + 2 +
					  sizeof(distance) + distance);
		if (name && asprintf(&text, "%s@plt", demangle(name)) > 0)
			query->symbol = text;
	}
}

static bool in_one_section(Elf *elf, u64 first, u64 second)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    first - header.sh_addr < header.sh_size)
			return second - header.sh_addr < header.sh_size;
	return false;
}

/* A label in assembly has no size. It names what follows, unless another function lies between. */
static bool label_reaches(Elf *elf, const struct symbol *label, const struct query *query)
{
	if (!label->name || label->size)
		return false;
	if (query->in_table)
		return label->start >= query->function_start;
	return label->complete && in_one_section(elf, label->start, query->address);
}

void find_symbols(Elf *elf, int fd, Elf *debug, struct queries *queries)
{
	struct matcher matcher = { queries, allocate(queries->count * sizeof(struct choice)) };
	bool is_unstripped = offer_table(&matcher, elf, SHT_SYMTAB) ||
			     offer_table(&matcher, debug, SHT_SYMTAB);
	struct symbol nearest = {};
	GElf_Shdr header;

	if (!is_unstripped && find_section(elf, ".gnu_debugdata", &header))
		offer_debugdata(&matcher, fd);
	offer_table(&matcher, elf, SHT_DYNSYM);

	for (size_t i = 0; i < queries->count; i++) {
		struct query *query = &queries->items[i];

		if (matcher.choices[i].nearest.name)
			nearest = matcher.choices[i].nearest;
		query->is_unstripped = is_unstripped;
		query->symbol = matcher.choices[i].holder.name;
		if (!query->symbol && label_reaches(elf, &nearest, query))
			query->symbol = nearest.name;
	}
	name_plt_entries(elf, ".plt", queries);
	name_plt_entries(elf, ".plt.sec", queries);
}
