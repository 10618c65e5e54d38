# SPDX-License-Identifier: GPL-2.0
# The guest's programs. tools/soak/run builds them in the lab's root.

PROGRAMS := soak $(basename $(wildcard *_test.c))
OUTPUT := ../../build/soak
LIB := ../testing/selftests/lbr_callstack/lib

CFLAGS := -O2 -Wall -Werror -fomit-frame-pointer -D_GNU_SOURCE= -I$(LIB)
CFLAGS += -I/linux/tools/testing/selftests -idirafter ../../include/uapi
# See run_without_frame_pointer().
CFLAGS += -ffixed-rbp
LDLIBS := -pthread -Wl,-z,now -lm

objects = $(patsubst %,$(OUTPUT)/%.o,$(basename $(notdir $(1))))
HEADERS := $(wildcard *.h $(LIB)/*.h)
VPATH := $(LIB)

all: $(addprefix $(OUTPUT)/bin/,$(PROGRAMS))

$(OUTPUT)/bin/soak: $(call objects,activities watch leaks hostile stand)
$(OUTPUT)/bin/hostile_test: $(call objects,leaks hostile stand)
$(OUTPUT)/bin/faults_test: $(call objects,leaks)
$(OUTPUT)/bin/nmi_test $(OUTPUT)/bin/registers_test: $(call objects,sweep)
$(OUTPUT)/bin/pager_test: LDLIBS += -lfuse3

$(OUTPUT)/bin/%: $(OUTPUT)/%.o $(call objects,common $(wildcard $(LIB)/*.[cS]))
	@mkdir -p $(@D)
	$(CC) $^ $(LDLIBS) -o $@

$(OUTPUT)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/%.o: %.S $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

.PHONY: all
.SECONDARY:
