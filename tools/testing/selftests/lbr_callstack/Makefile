# SPDX-License-Identifier: GPL-2.0
# Outside a kernel tree, KSELFTEST_DIR names the tools/testing/selftests of one.
KSELFTEST_DIR ?= ..

CFLAGS += -O2 -Wall -fomit-frame-pointer -D_GNU_SOURCE= -I$(KSELFTEST_DIR)
CFLAGS += -idirafter ../../../../include/uapi
# Lazy binding would overflow a ring of 16.
LDFLAGS += -pthread -Wl,-z,now

TEST_GEN_PROGS := switch_test module_test tasks_test stacks_test code_test limits_test
TEST_GEN_PROGS += languages_test sources_test probes_test bpf_test sharing_test power_test
TEST_GEN_PROGS += tables_test loader_test hostile_test memory_test stalls_test privacy_test
TEST_GEN_PROGS += tracers_test libraries_test tracking_test
TEST_GEN_PROGS += records_test consumers_test uretprobes_test bystander_test sleepers_test
TEST_GEN_PROGS += vcpu_test shadow_stack_test throttle_test
TEST_PROGS := refusal_test.sh tools_test.sh
TEST_GEN_PROGS_EXTENDED := measure
TEST_FILES := programs/jit.js lib.sh

TABLED_PLUGINS := $(patsubst %,plugin_%.so,small_frames large_frames without_header huge long)

TEST_GEN_FILES := program_gcc program_frame_pointers program_32 program_nested
TEST_GEN_FILES += plugin_small.so plugin_large.so plugin_sites.so
TEST_GEN_FILES += program_tabled $(TABLED_PLUGINS)

# The tests of a missing compiler or library skip.
if_installed = $(if $(shell command -v $(1)),$(2))
TEST_GEN_FILES += $(call if_installed,g++,program_exceptions)
TEST_GEN_FILES += $(call if_installed,clang,$(call if_installed,ld.lld,program_clang_lto))
TEST_GEN_FILES += $(call if_installed,musl-gcc,program_musl)
TEST_GEN_FILES += $(call if_installed,rustc,program_rust)
TEST_GEN_FILES += $(call if_installed,go,program_go)
TEST_GEN_FILES += $(if $(wildcard /usr/include/fuse3/fuse.h),program_fuse)

LIBRARY = $(patsubst lib/%,$(OUTPUT)/%.o,$(basename $(wildcard lib/*.c lib/*.S)))
LOCAL_HDRS := $(wildcard *.h lib/*.h)
EXTRA_CLEAN = $(LIBRARY) $(OUTPUT)/kselftest-list.txt

include $(KSELFTEST_DIR)/lib.mk

$(TEST_GEN_PROGS) $(TEST_GEN_PROGS_EXTENDED): $(LIBRARY)
$(OUTPUT)/code_test: shapes.S
$(OUTPUT)/probes_test: probed.S
$(OUTPUT)/records_test: trap.S
$(OUTPUT)/tables_test $(OUTPUT)/loader_test $(OUTPUT)/records_test: tabled.c
$(OUTPUT)/bystander_test $(OUTPUT)/sleepers_test: tabled.c

# See call_with_null_bp().
$(OUTPUT)/workload.o: CFLAGS += -ffixed-rbp

$(OUTPUT)/%.o: lib/%.c $(LOCAL_HDRS)
	$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/%.o: lib/%.S $(LOCAL_HDRS)
	$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/program_gcc: programs/program.c $(OUTPUT)/truth.o
	$(CC) $(CFLAGS) -s $^ -o $@

$(OUTPUT)/program_frame_pointers: programs/program.c $(OUTPUT)/truth.o
	$(CC) $(CFLAGS) -fno-omit-frame-pointer $^ -o $@

$(OUTPUT)/program_clang_lto: programs/program.c $(OUTPUT)/truth.o
	clang -O2 -flto -fuse-ld=lld $^ -o $@

$(OUTPUT)/program_exceptions: programs/exceptions.cc $(OUTPUT)/truth.o
	g++ -O2 -Wall $^ -o $@

$(OUTPUT)/program_rust: programs/rust.rs $(OUTPUT)/truth.o
	rustc --edition 2021 -O -C strip=symbols -C link-arg=$(OUTPUT)/truth.o -C link-arg=-lc \
		-C link-arg=-lgcc_s $< -o $@

$(OUTPUT)/program_go: programs/go.go
	go build -ldflags=-s -o $@ $<

$(OUTPUT)/program_musl: programs/musl.c programs/leaf.h lib/truth.h
	musl-gcc -O2 -Wall -static $< -o $@

$(OUTPUT)/program_32: programs/32.c programs/leaf.h lib/truth.h
	$(CC) -m32 -O2 -Wall -static -nostdlib -ffreestanding -fno-pie -no-pie \
		-fno-stack-protector -fno-omit-frame-pointer $< -o $@

$(OUTPUT)/program_nested: programs/nested.c lib/truth.h
	$(CC) $(CFLAGS) $< -o $@

$(OUTPUT)/program_fuse: programs/fuse.c
	$(CC) $(CFLAGS) $< -lfuse3 -o $@

$(OUTPUT)/program_tabled: programs/tabled.c $(OUTPUT)/truth.o
	$(CC) $(CFLAGS) $^ -Wl,-z,now -o $@

TABLED := -DFRAME_SIZE=SMALL_FRAME -DFUNCTIONS=2000
$(OUTPUT)/plugin_large_frames.so: TABLED := -DFRAME_SIZE=LARGE_FRAME -DFUNCTIONS=2000
$(OUTPUT)/plugin_without_header.so: TABLED += -Wl,--no-eh-frame-hdr
$(OUTPUT)/plugin_huge.so: TABLED := -DFRAME_SIZE=SMALL_FRAME -DFUNCTIONS=150000
$(OUTPUT)/plugin_long.so: TABLED := -DFRAME_SIZE=SMALL_FRAME -DFUNCTIONS=1 -DPUSHES=20000
$(addprefix $(OUTPUT)/,$(TABLED_PLUGINS)): programs/library.S programs/tabled.h
	$(CC) -shared -nostdlib -Wl,--build-id=none $(TABLED) $< -o $@

$(OUTPUT)/plugin_sites.so: programs/sites.S lib/sites.h dwarf.h
	$(CC) -shared $< -o $@

$(OUTPUT)/plugin_small.so: FRAME_SIZE := 136
$(OUTPUT)/plugin_large.so: FRAME_SIZE := 264
$(OUTPUT)/plugin_%.so: programs/plugin.S
	$(CC) -shared -DFRAME_SIZE=$(FRAME_SIZE) $< -o $@

# "install" for this directory alone, together with what run_kselftest.sh needs.
install_with_runner:
	$(if $(INSTALL_PATH),,$(error Set INSTALL_PATH))
	$(MAKE) OUTPUT=$(OUTPUT) INSTALL_PATH=$(INSTALL_PATH)/lbr_callstack install
	$(MAKE) -s OUTPUT=$(OUTPUT) COLLECTION=lbr_callstack emit_tests >$(OUTPUT)/kselftest-list.txt
	install -CD -t $(INSTALL_PATH) $(KSELFTEST_DIR)/run_kselftest.sh $(OUTPUT)/kselftest-list.txt
	install -CD -t $(INSTALL_PATH)/kselftest $(KSELFTEST_DIR)/kselftest/*.*

.PHONY: install_with_runner
