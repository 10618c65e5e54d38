// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "bpf.h"

#define MAX_STACKS	64

struct program {
	struct bpf_insn insns[32];
	unsigned int nr;
};

static void emit(struct program *program, struct bpf_insn insn)
{
	program->insns[program->nr++] = insn;
}

static void set(struct program *program, int reg, int value)
{
	emit(program, (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, reg, .imm = value });
}

static void copy(struct program *program, int to, int from)
{
	emit(program, (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, to, from });
}

static void load_map(struct program *program, int reg, int kind, int map, int offset)
{
	emit(program, (struct bpf_insn){ BPF_LD | BPF_DW | BPF_IMM, reg, kind, .imm = map });
	emit(program, (struct bpf_insn){ .imm = offset });
}

static void call(struct program *program, enum bpf_func_id helper)
{
	emit(program, (struct bpf_insn){ BPF_JMP | BPF_CALL, .imm = helper });
}

/* Two instructions. */
static void leave(struct program *program)
{
	set(program, BPF_REG_0, 0);
	emit(program, (struct bpf_insn){ BPF_JMP | BPF_EXIT });
}

/* The kernel wants every unused byte zeroed, which a union's initialiser does not promise. */
static union bpf_attr *blank(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		die("BPF command %d failed", command);
	return result;
}

static int create_map(enum bpf_map_type type, size_t value_size, unsigned int entries)
{
	union bpf_attr attr;

	blank(&attr)->map_type = type;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = value_size;
	attr.max_entries = entries;
	attr.map_flags = type == BPF_MAP_TYPE_ARRAY ? BPF_F_MMAPABLE : 0;
	return bpf(BPF_MAP_CREATE, &attr);
}

static void look_up(int map, uint32_t key, void *value)
{
	union bpf_attr attr;

	blank(&attr)->map_fd = map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)value;
	bpf(BPF_MAP_LOOKUP_ELEM, &attr);
}

static size_t stack_size(const struct bpf_probe *probe)
{
	size_t frame = probe->flags ? sizeof(struct bpf_stack_build_id) : sizeof(uint64_t);

	return sizeof(probe->result.data) / frame * frame;
}

/* The context is in r6. */
static void pass_arguments(struct program *program, const struct bpf_probe *probe)
{
	int data = offsetof(typeof(probe->result), data);

	if (probe->helper == BPF_FUNC_get_stack) {
		copy(program, BPF_REG_1, BPF_REG_6);
		load_map(program, BPF_REG_2, BPF_PSEUDO_MAP_VALUE, probe->results, data);
		set(program, BPF_REG_3, stack_size(probe));
		set(program, BPF_REG_4, BPF_F_USER_STACK | probe->flags);
	} else if (probe->helper == BPF_FUNC_get_stackid) {
		copy(program, BPF_REG_1, BPF_REG_6);
		load_map(program, BPF_REG_2, BPF_PSEUDO_MAP_FD, probe->stacks, 0);
		set(program, BPF_REG_3, BPF_F_USER_STACK | BPF_F_REUSE_STACKID);
	} else {
		load_map(program, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, probe->results, data);
		set(program, BPF_REG_2, stack_size(probe));
		set(program, BPF_REG_3, 0);
	}
}

static int load(const struct program *program, enum bpf_prog_type type)
{
	union bpf_attr attr;

	blank(&attr)->prog_type = type;
	attr.insns = (uintptr_t)program->insns;
	attr.insn_cnt = program->nr;
	attr.license = (uintptr_t)"GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

/* As BPF tools do it: the event asks for no chain, and the program runs on every CPU. */
static int attach_at(int program, const char *place)
{
	int event = open_probe(place, 0);

	if (event >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		die("cannot attach a BPF program");
	close(program);
	return event;
}

static int load_program(const struct bpf_probe *probe, pid_t pid)
{
	struct program program = {};

	copy(&program, BPF_REG_6, BPF_REG_1);
	call(&program, BPF_FUNC_get_current_pid_tgid);
	emit(&program, (struct bpf_insn){ BPF_JMP32 | BPF_JEQ | BPF_K, .off = 2, .imm = pid });
	leave(&program);

	pass_arguments(&program, probe);
	call(&program, probe->helper);
	load_map(&program, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, probe->results, 0);
	emit(&program, (struct bpf_insn){ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0 });
	leave(&program);
	return load(&program, BPF_PROG_TYPE_TRACEPOINT);
}

static struct bpf_probe *attach(enum bpf_func_id helper, int flags, pid_t pid)
{
	struct bpf_probe *probe = calloc(1, sizeof(*probe));

	if (!probe)
		die("out of memory");
	probe->helper = helper;
	probe->flags = flags;
	probe->results = create_map(BPF_MAP_TYPE_ARRAY, sizeof(probe->result), 1);
	probe->stacks = create_map(BPF_MAP_TYPE_STACK_TRACE, stack_size(probe), MAX_STACKS);

	probe->event = attach_at(load_program(probe, pid), "syscalls/sys_enter_getppid");
	if (probe->event < 0)
		die("cannot open a tracepoint");
	return probe;
}

struct bpf_probe *bpf_probe_attach(enum bpf_func_id helper, pid_t pid)
{
	return attach(helper, 0, pid);
}

struct bpf_probe *bpf_probe_attach_for_build_ids(pid_t pid)
{
	return attach(BPF_FUNC_get_stack, BPF_F_USER_BUILD_ID, pid);
}

struct sample bpf_probe_read(struct bpf_probe *probe)
{
	struct sample sample = {};

	look_up(probe->results, 0, &probe->result);
	if (probe->result.value < 0) {
		errno = -probe->result.value;
		die("BPF helper %d failed", probe->helper);
	}
	if (probe->helper == BPF_FUNC_get_branch_snapshot) {
		sample.records = (void *)probe->result.data;
		sample.nr_records = probe->result.value / sizeof(*sample.records);
		return sample;
	}
	if (probe->helper == BPF_FUNC_get_stackid)
		look_up(probe->stacks, probe->result.value, probe->result.data);
	/* Both helpers fill the rest with zeros. */
	sample.frames = probe->result.data;
	while (sample.nr_frames < PERF_MAX_STACK_DEPTH && sample.frames[sample.nr_frames])
		sample.nr_frames++;
	return sample;
}

void bpf_probe_detach(struct bpf_probe *probe)
{
	close(probe->event);
}

struct stack_takers *stack_takers_create(void)
{
	struct stack_takers *takers = calloc(1, sizeof(*takers));

	if (!takers)
		die("out of memory");
	takers->map = create_map(BPF_MAP_TYPE_ARRAY, PAGE_SIZE, 1);
	takers->stacks_left = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, takers->map,
				   0);
	if (takers->stacks_left == MAP_FAILED)
		die("cannot map a BPF array");
	return takers;
}

bool stack_takers_add(struct stack_takers *takers, const char *place)
{
	int type = is_tracepoint(place) ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_KPROBE;
	struct program program = {};

	copy(&program, BPF_REG_6, BPF_REG_1);
	load_map(&program, BPF_REG_2, BPF_PSEUDO_MAP_VALUE, takers->map, 0);
	emit(&program, (struct bpf_insn){ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_2 });
	emit(&program, (struct bpf_insn){ BPF_JMP | BPF_JSGT | BPF_K, BPF_REG_1, .off = 2 });
	leave(&program);

	set(&program, BPF_REG_1, -1);
	emit(&program,
	     (struct bpf_insn){ BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_2, BPF_REG_1, 0, BPF_ADD });
	copy(&program, BPF_REG_1, BPF_REG_6);
	load_map(&program, BPF_REG_2, BPF_PSEUDO_MAP_VALUE, takers->map, sizeof(int64_t));
	set(&program, BPF_REG_3, PERF_MAX_STACK_DEPTH * sizeof(uint64_t));
	set(&program, BPF_REG_4, BPF_F_USER_STACK);
	call(&program, BPF_FUNC_get_stack);
	leave(&program);

	return attach_at(load(&program, type), place) >= 0;
}
