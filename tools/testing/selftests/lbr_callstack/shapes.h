/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHAPES_H
#define SHAPES_H

struct shape {
	const char *outer;
	/* Where the inner function returns to. */
	const char *return_address;
	const char *inner;
	const char *end;
};

extern const struct shape shape_hand_written, shape_zero_length_call, shape_return_as_jump,
			  shape_jump_as_call, shape_retpoline, shape_frame_pointers, shape_plt;
extern const struct shape shape_frames_on_other_registers, shape_frames_by_expressions,
			  shape_return_address_in_register, shape_call_to_next_function;

#endif
