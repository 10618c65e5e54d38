# SPDX-License-Identifier: GPL-2.0
# Each of the module's KUnit modules as a host program. Run it from the top of the checkout:
#     make -f tools/check/Makefile && build/check/unwind_kunit

# These use ftrace, irq_work, inodes and folios, so they need a kernel.
KERNEL_ONLY := glue_kunit regions_kunit

OUT := $(or $(LBR_CHECK_BUILD),build/check)
MODULE := arch/x86/events/intel/lbr_callstack

all:

include tools/unwind/library.mk

# Kbuild lists the test modules in obj-m, and the objects of each in NAME-y.
src := $(MODULE)
obj := $(OUT)/kbuild
CONFIG_LBR_CALLSTACK_KUNIT_TEST := m
include $(MODULE)/Kbuild

NAMES := $(filter-out $(KERNEL_ONLY),$(obj-m:lbr_callstack_%.o=%))

# Like the debug kernel, check indices and shifts. A trap needs no sanitizer library.
CFLAGS ?= -O1 -g -fsanitize=bounds,shift -fsanitize-undefined-trap-on-error
FLAGS := -iquote tools/check $(UNWIND_CFLAGS) -Iinclude -idirafter tools/check/include \
	-include tools/check/prelude.h -DCONFIG_CPU_SUP_INTEL \
	-fno-strict-overflow -Wall -Wno-pointer-sign -Werror=implicit-function-declaration

all: $(addprefix $(OUT)/,$(NAMES))

list:
	@echo $(addprefix $(OUT)/,$(NAMES))

objects_of = $(addprefix $(OUT)/objects/$(MODULE)/,$(subst .copy.o,.o,$(lbr_callstack_$(1)-y)))
$(foreach name,$(NAMES),$(eval $(OUT)/$(name): $(call objects_of,$(name))))

$(addprefix $(OUT)/,$(NAMES)): $(OUT)/objects/tools/check/kunit.o
	$(CC) $(CFLAGS) -o $@ $^

$(OUT)/objects/%.o: %.c tools/check/Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)

.PHONY: all list
