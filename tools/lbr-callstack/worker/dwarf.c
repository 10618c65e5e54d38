// SPDX-License-Identifier: GPL-2.0
/*
 * Inlined functions, source files and lines.
 *
 * Each compilation unit that holds an address is walked once for all of its addresses. The units
 * are found by their own ranges, since Clang and rustc leave out the index .debug_aranges.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>

#include "worker.h"

#define MAX_NESTING	512

/* A function, or an inlined copy of one, that holds an address. */
struct scope {
	Dwarf_Die die;
	int depth;
};

struct walk {
	const struct queries *queries;
	/* For each query its scopes, outermost first. */
	struct buffer *scopes;
	/* The indexes of the queries that lie in the current unit. */
	struct buffer in_unit;
	/* Look also within types, and within functions that hold no address. */
	bool thorough;
};

static void enter_scope(struct buffer *scopes, Dwarf_Die *die, int depth)
{
	struct scope scope = { *die, depth }, *outer = scopes->data;
	size_t count = buffer_count(scopes, struct scope);

	if (dwarf_tag(die) == DW_TAG_subprogram)
		count = 0;
	else if (!count)
		return;
	/* A sibling may have claimed the same address. */
	while (count && outer[count - 1].depth >= depth)
		count--;
	scopes->size = count * sizeof(scope);
	buffer_push(scopes, scope);
}

/* Adds the index of each query that @die's ranges hold. */
static void find_queries(const struct queries *queries, Dwarf_Die *die, struct buffer *found)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* Linkers move the code that they discard to address 0 or 1. */
		if (start <= 1)
			continue;
		for (size_t i = first_query_from(queries, start);
		     i < queries->count && queries->items[i].address < end; i++)
			buffer_push(found, i);
	}
}

static bool visit_function(struct walk *walk, Dwarf_Die *die, int depth)
{
	struct buffer found = {};
	size_t *index;
	bool any;

	find_queries(walk->queries, die, &found);
	buffer_for_each(index, &found)
		enter_scope(&walk->scopes[*index], die, depth);
	any = found.size;
	buffer_free(&found);
	return any;
}

static bool is_type(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void visit_children(struct walk *walk, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		bool descend;

		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			descend = visit_function(walk, &die, depth) ||
				  (walk->thorough && tag == DW_TAG_subprogram);
		else
			descend = tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
				  tag == DW_TAG_module || (walk->thorough && is_type(tag));
		if (descend)
			visit_children(walk, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const char *text_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static u32 number_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* The entry that lies within the function's namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int steps = 0; steps < 8; steps++)
		if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
		      dwarf_attr(&die, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &die))
			break;
	return die;
}

/* An entry does not know its parent, so go down from the unit towards its offset. */
static void add_qualifiers(struct buffer *name, Dwarf_Die *target)
{
	Dwarf_Die outer, next;

	if (!dwarf_diecu(target, &outer, NULL, NULL))
		return;
	while (!dwarf_child(&outer, &outer)) {
		const char *part;
		int tag;

		while (!dwarf_siblingof(&outer, &next) && next.addr <= target->addr)
			outer = next;
		if (outer.addr >= target->addr)
			return;
		tag = dwarf_tag(&outer);
		part = text_of(&outer, DW_AT_name);
		if (!part && tag == DW_TAG_namespace)
			part = "(anonymous namespace)";
		if (part) {
			buffer_add(name, part, strlen(part));
			buffer_add(name, "::", 2);
		}
	}
}

static bool has_namespaces(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_Rust;
}

/* The caller frees it. GCC gives a static C++ function no mangled name. */
static char *function_name(Dwarf_Die *unit, Dwarf_Die *die)
{
	const char *mangled = text_of(die, DW_AT_linkage_name) ?:
			      text_of(die, DW_AT_MIPS_linkage_name);
	const char *plain = text_of(die, DW_AT_name);
	struct buffer name = {};

	/* In C it is an alias for the assembler, such as __GI_memcpy. */
	if (mangled && (!plain || starts_with(mangled, "_Z") || starts_with(mangled, "_R")))
		return demangle(mangled);
	if (plain && has_namespaces(unit)) {
		Dwarf_Die declaration = declaration_of(*die);

		add_qualifiers(&name, &declaration);
	}
	buffer_add_string(&name, plain ?: "");
	return name.data;
}

static void add_source_frame(struct buffer *frames, Dwarf_Die *unit, const char *function,
			     const char *source, u32 line)
{
	const char *directory = text_of(unit, DW_AT_comp_dir);
	char path[PATH_MAX];

	if (source && *source != '/' && directory && !starts_with(source, directory)) {
		snprintf(path, sizeof(path), "%s/%s", directory, source);
		source = path;
	}
	add_frame(frames, function, source ?: "", source ? line : 0);
}

static void answer(Dwarf_Die *unit, const struct query *query, struct buffer *scopes)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, query->address);
	const char *source = dwarf_linesrc(row, NULL, NULL);
	size_t count = buffer_count(scopes, struct scope);
	struct scope *scope = scopes->data;
	struct buffer frames = {};
	Dwarf_Files *files = NULL;
	char *name = NULL;
	int line = 0;

	dwarf_lineno(row, &line);
	dwarf_getsrcfiles(unit, &files, NULL);
	for (; count > 1; count--) {
		Dwarf_Die *inlined = &scope[count - 1].die;

		name = function_name(unit, inlined);
		/* Keep room for this frame and the outermost one, at their largest. */
		if (*name && frames.size < MAX_FRAMES_SIZE - 5 * MAX_NAME_SIZE)
			add_source_frame(&frames, unit, name, source, line);
		free(name);
		source = dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL);
		line = number_of(inlined, DW_AT_call_line);
	}

	/* The symbol comes first, so that a function has one name with DWARF and without. */
	name = query->symbol ? demangle(query->symbol) :
	       count ? function_name(unit, &scope->die) : NULL;
	if (name && *name) {
		add_source_frame(&frames, unit, name, source, line);
		send_answer(query, &frames);
	}
	free(name);
	buffer_free(&frames);
}

static bool lacks_a_function(const struct walk *walk)
{
	size_t *index;

	buffer_for_each(index, &walk->in_unit)
		if (!walk->scopes[*index].size)
			return true;
	return false;
}

static void visit_unit(struct walk *walk, Dwarf_CU *unit, Dwarf_Die *die)
{
	Dwarf_Die *entries = die, split;
	size_t *index;
	u8 type;

	walk->in_unit.size = 0;
	find_queries(walk->queries, die, &walk->in_unit);
	if (!walk->in_unit.size)
		return;
	/* With -gsplit-dwarf the functions are in a file of their own, which libdw looks for. */
	if (!dwarf_cu_info(unit, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
	    type == DW_UT_skeleton && split.addr)
		entries = &split;

	walk->thorough = false;
	visit_children(walk, entries, 0);
	if (lacks_a_function(walk)) {
		walk->thorough = true;
		visit_children(walk, entries, 0);
	}
	buffer_for_each(index, &walk->in_unit)
		answer(die, &walk->queries->items[*index], &walk->scopes[*index]);
	flush_answers();
}

void answer_from_dwarf(Elf *elf, const struct queries *queries)
{
	struct walk walk = { queries, allocate(queries->count * sizeof(struct buffer)) };
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		visit_unit(&walk, unit, &die);
}
