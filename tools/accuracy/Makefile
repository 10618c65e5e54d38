# SPDX-License-Identifier: GPL-2.0
# The replay program. tools/accuracy/accuracy runs this in the lab's root.

include tools/unwind/library.mk

OUT := build/accuracy/objects
MODEL := tools/lab/qemu/lab-pmu
FLAGS := $(UNWIND_CFLAGS) -iquote $(MODEL) $(shell pkgconf --cflags glib-2.0) -O2 -g -Wall -Werror
SOURCES := $(UNWIND_SOURCES) $(UNWIND_FILES) tools/accuracy/recording.c tools/accuracy/replay.c

$(OUT)/replay: $(SOURCES:%.c=$(OUT)/%.o)
	gcc -o $@ $^ -lglib-2.0

$(OUT)/%.o: %.c $(UNWIND_HEADERS) tools/accuracy/recording.h $(MODEL)/truth-format.h
	@mkdir -p $(@D)
	gcc $(FLAGS) -c -o $@ $<
