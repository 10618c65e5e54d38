# SPDX-License-Identifier: GPL-2.0
# The unwinder's host programs. Run it in the lab's root, from the top of the checkout:
#     tools/lab/lab run -- make -f tools/unwind/Makefile build/unwind/step

include tools/unwind/library.mk

HERE := tools/unwind
OUT := build/unwind
FLAGS := $(UNWIND_CFLAGS) -g -Wall -Werror
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

OBJECTS := $(UNWIND_SOURCES:$(UNWIND_DIR)/%.c=$(OUT)/plain/%.o)
SANITIZED := $(UNWIND_SOURCES:$(UNWIND_DIR)/%.c=$(OUT)/sanitized/%.o)
.SECONDARY:

$(OUT)/plain/%.o: $(UNWIND_DIR)/%.c $(UNWIND_HEADERS)
	@mkdir -p $(@D)
	gcc $(FLAGS) -O2 -c -o $@ $<

$(OUT)/sanitized/%.o: $(UNWIND_DIR)/%.c $(UNWIND_HEADERS)
	@mkdir -p $(@D)
	clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

# Linked as one unit, so that a read of the stack is a load, as in libunwind.
$(OUT)/bench: $(HERE)/bench.c $(UNWIND_FILES) $(UNWIND_SOURCES) $(UNWIND_HEADERS)
	@mkdir -p $(@D)
	gcc $(FLAGS) -O2 -flto -o $@ $(filter-out %.h,$^) -lunwind

$(OUT)/step: $(wildcard $(HERE)/step/*.[ch]) $(UNWIND_FILES) $(OBJECTS)
	gcc $(FLAGS) -O2 -o $@ $(filter-out %.h,$^)

$(OUT)/sweep: $(HERE)/sweep.c $(HERE)/zydis.c $(OUT)/plain/x86/decode.o $(OUT)/plain/x86/opcodes.o
	gcc $(FLAGS) -O2 -o $@ $^ -lZydis

$(OUT)/fuzz-decoder: $(HERE)/zydis.c $(addprefix $(OUT)/sanitized/x86/,decode.o opcodes.o)
$(OUT)/fuzz-elf $(OUT)/fuzz-unwinder: $(SANITIZED)
$(OUT)/fuzz-%: $(HERE)/fuzz/%.c
	clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ -lZydis

$(OUT)/elf-seed: $(HERE)/fuzz/elf_seed.cc
	@mkdir -p $(@D)
	g++ -O2 -s -shared -fPIC -nostdlib -Wl,-e,entry,-z,noseparate-code,-z,norelro -o $@ $<

# Programs to single-step. What follows the dash picks the compiler.
COMPILE_optimized := gcc -O2
COMPILE_frame-pointers := gcc -O0 -Wl,-z,now
COMPILE_hardened := gcc -Os -Wl,-z,now -fstack-clash-protection -fcf-protection=none \
	-mindirect-branch=thunk -mfunction-return=thunk
COMPILE_clang-lto := clang -O2 -flto -fuse-ld=lld -Wl,-z,now
COMPILE_musl := musl-gcc -O2 -static

$(OUT)/shapes-%: $(HERE)/tests/shapes.c
	@mkdir -p $(@D)
	$(COMPILE_$*) -Wall -Werror -o $@ $<

$(OUT)/throw-%: $(HERE)/tests/throw.cc
	@mkdir -p $(@D)
	$(COMPILE_$*) -Wall -Werror -o $@ $< -lstdc++
