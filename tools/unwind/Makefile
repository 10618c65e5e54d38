# SPDX-License-Identifier: GPL-2.0
# The unwinder's host programs. Run it in the lab's root, from the top of the checkout:
#     tools/lab/lab run -- make -f tools/unwind/Makefile build/unwind/bench

include tools/unwind/library.mk

OUT := build/unwind
FLAGS := $(UNWIND_CFLAGS) -g -Wall -Werror

$(OUT)/%.o: $(UNWIND_DIR)/%.c $(UNWIND_HEADERS)
	@mkdir -p $(@D)
	gcc $(FLAGS) -O2 -c -o $@ $<

OBJECTS := $(UNWIND_SOURCES:$(UNWIND_DIR)/%.c=$(OUT)/%.o)

$(OUT)/bench: tools/unwind/bench.c $(OBJECTS)
	gcc $(FLAGS) -O2 -o $@ $^ -lunwind
