# SPDX-License-Identifier: GPL-2.0
# The command's two programs in C: the reader of perf's records, and its worker.

# A checkout may be used from several systems at once, such as a host and the lab's guest.
# lbr_callstack/programs.py looks in the same place.
O ?= ../../build/command/$(shell getconf GNU_LIBC_VERSION | tr ' ' -)

CFLAGS ?= -O2
# Debian keeps libiberty's headers in a directory of their own.
FLAGS := -std=gnu11 -D_GNU_SOURCE -Icommon -I../../include/uapi -isystem /usr/include/libiberty \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -fno-strict-aliasing \
	-fstack-protector-strong

# Link under another name, so that nobody runs half a program.
LINK = $(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o "$@.$$$$" $(filter %.c,$^) $(1) && \
	mv "$@.$$$$" "$@"

all: $(O)/lbr-callstack-reader $(O)/lbr-callstack-worker

$(O)/lbr-callstack-reader: $(wildcard reader/* common/*) Makefile
	mkdir -p $(O)
	$(call LINK,-lzstd -lz)

$(O)/lbr-callstack-worker: $(wildcard worker/* common/*) Makefile
	mkdir -p $(O)
	$(call LINK,-ldw -lelf -liberty -lz -ldl)

.PHONY: all
