// SPDX-License-Identifier: GPL-2.0
/*
 * Frames that were written to the stack and not called: a continuation that is copied back,
 * or optimised code that is replaced. A return into the first of them gives them away.
 * Each is as large as it was when it was last abandoned, or else ends at its frame pointer.
 * They count only if that leads exactly to a frame that is known.
 */
#include "qemu/osdep.h"
#include "shadow.h"

#define MAX_COPIES	256

/**
 * struct layout - the frame that a return address leads into
 * @size: from where the call left that address to the frame's own; 0 with a frame pointer
 * @moved_by: as in struct shadow_frame
 */
struct layout {
	uint64_t size, moved_by;
};

/* By return address. */
static GHashTable *layouts;

void shadow_note_size(CPUX86State *env, const struct shadow_frame *frame)
{
	struct layout layout = { frame->caller->slot - frame->slot + frame->moved_by,
				 frame->moved_by };

	/* Of a copy nothing new is known, and its RBP may only look like a frame pointer. */
	if (frame->origin == SHADOW_PLANTED || frame->origin == SHADOW_UNKNOWN ||
	    frame->caller->origin == SHADOW_UNKNOWN)
		return;
	if (frame->bp + WORD == frame->caller->slot && frame->origin != SHADOW_CALL)
		layout.size = 0;
	QEMU_LOCK_GUARD(&shadow_lock);
	layouts = layouts ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(layouts, shadow_key(env, frame->ret),
			    g_memdup2(&layout, sizeof(layout)));
}

/* The frame after @inner. @by_bp says how @inner was found, and then how the result was. */
static struct shadow_frame next_copy(CPUX86State *env, struct shadow_frame *inner, bool *by_bp)
{
	const struct layout *layout =
		layouts ? g_hash_table_lookup(layouts, shadow_key(env, inner->ret)) : NULL;
	struct shadow_frame next = { .slot = inner->bp + WORD, .origin = SHADOW_PLANTED };

	if (layout && *by_bp)
		inner->moved_by = layout->moved_by;
	*by_bp = !layout || !layout->size;
	if (!*by_bp)
		next.slot = inner->slot - inner->moved_by + layout->size;
	next.ret = shadow_peek(env, next.slot);
	next.from = next.ret;
	next.bp = shadow_peek(env, next.slot - WORD);
	return next;
}

/* The known frame that @copy is, perhaps at a new place. */
static struct shadow_frame *known_as(const struct shadow_frame *copy, struct shadow_frame *top,
				     const struct shadow_frame *intact)
{
	for (struct shadow_frame *frame = top;; frame = frame->caller) {
		if (frame->ret == copy->ret && (frame->slot == copy->slot || frame->bp == copy->bp))
			return frame;
		if (frame == intact)
			return NULL;
	}
}

/* A return to @ip, which no call had left, has taken RSP to @sp. */
void shadow_return_into_copy(CPUX86State *env, uint64_t ip, uint64_t sp)
{
	struct shadow_frame copies[MAX_COPIES] = {
		{ .ret = ip, .slot = sp - WORD, .bp = env->regs[R_EBP] }
	};
	struct shadow_thread *thread = shadow_of(env);
	struct shadow_frame *intact = thread->top, *known = NULL;
	bool by_bp = false;
	int n = 0;

	while (intact->caller && !intact->left_sp &&
	       (intact->origin == SHADOW_UNKNOWN || shadow_peek(env, intact->slot) != intact->ret))
		intact = intact->caller;

	QEMU_LOCK_GUARD(&shadow_lock);
	while (!known && ++n < MAX_COPIES) {
		copies[n] = next_copy(env, &copies[n - 1], &by_bp);
		if (copies[n].slot <= copies[n - 1].slot || copies[n].slot > intact->slot ||
		    !shadow_is_code(env, copies[n].ret))
			break;
		known = known_as(&copies[n], thread->top, intact);
	}

	/* A return address on top of the stack belongs to a frame that RBP does not show. */
	if (!known || (copies[1].slot != sp && shadow_is_code(env, shadow_peek(env, sp)) &&
		       !(layouts && g_hash_table_contains(layouts, shadow_key(env, ip))))) {
		shadow_set_top(thread, shadow_acquire(intact));
		shadow_plant(thread, SHADOW_UNKNOWN, 0, intact->slot - WORD);
		return;
	}
	shadow_set_top(thread, shadow_acquire(known));
	if (known->slot != copies[n].slot)
		shadow_move_top(thread, copies[n].slot);
	while (--n)
		shadow_push(thread, copies[n]);
}
