# SPDX-License-Identifier: GPL-2.0
# The unwinder's sources for a host program, whose makefile runs at the top of the checkout.
# The program supplies the functions of memory.h, and includes "unwind/unwind.h".

UNWIND_DIR := arch/x86/events/intel/lbr_callstack/unwind
UNWIND_SOURCES := $(wildcard $(UNWIND_DIR)/*.c $(UNWIND_DIR)/*/*.c)
# The functions for files, for a program that reads real ones.
UNWIND_FILES := tools/unwind/files.c
UNWIND_HEADERS := tools/unwind/files.h \
	$(wildcard $(UNWIND_DIR)/*.h $(UNWIND_DIR)/*/*.h tools/unwind/include/*/*.h)
UNWIND_CFLAGS := -std=gnu11 -fno-strict-aliasing -Itools/unwind/include -Iinclude \
	-iquote tools/unwind -iquote $(dir $(UNWIND_DIR))
