# SPDX-License-Identifier: GPL-2.0
# The tests that need the lab. tools/testing/kselftests.py builds them beside the selftests.

PROGRAMS := soak $(basename $(wildcard *_test.c))
OUTPUT := ../../build/selftests
INSTALL := $(OUTPUT)/install/lbr_callstack
LIB := ../testing/selftests/lbr_callstack/lib

CFLAGS := -O2 -Wall -Werror -fomit-frame-pointer -D_GNU_SOURCE= -I$(LIB)
CFLAGS += -I/linux/tools/testing/selftests -idirafter ../../include/uapi
LDLIBS := -pthread -Wl,-z,now -lm

objects = $(patsubst %,$(OUTPUT)/%.o,$(basename $(notdir $(1))))
HEADERS := $(wildcard *.h $(LIB)/*.h)

all: $(addprefix $(INSTALL)/,$(PROGRAMS))

$(INSTALL)/soak: $(call objects,activities watch)
$(INSTALL)/nmi_test $(INSTALL)/registers_test: $(call objects,sweep)

$(INSTALL)/%: $(OUTPUT)/%.o $(call objects,$(wildcard $(LIB)/*.[cS]))
	$(CC) $^ $(LDLIBS) -o $@

$(OUTPUT)/%.o: %.c $(HEADERS)
	$(CC) $(CFLAGS) -c $< -o $@

.PHONY: all
.SECONDARY:
