# SPDX-License-Identifier: GPL-2.0

KERNELDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_DIR := arch/x86/events/intel/lbr_callstack
KBUILD = $(MAKE) -C "$(KERNELDIR)" M="$(CURDIR)/$(MODULE_DIR)"

modules:
	@test -f "$(KERNELDIR)/Makefile" || { \
		echo "No kernel headers in $(KERNELDIR). Install linux-headers-$$(uname -r), or set KERNELDIR." >&2; \
		exit 1; }
ifeq ($(words $(CURDIR)),1)
	$(KBUILD) modules
else
# Kbuild cannot work in a path with spaces.
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -r Makefile arch include "$$copy" && \
		$(MAKE) -C "$$copy" modules && cp "$$copy"/$(MODULE_DIR)/*.ko $(MODULE_DIR)
endif

clean:
ifeq ($(words $(CURDIR)),1)
	if [ -f "$(KERNELDIR)/Makefile" ]; then $(KBUILD) clean; fi
endif
	rm -rf build $(MODULE_DIR)/*.ko

# Each tool brings its own targets, and describes them in "## " lines.
include $(wildcard tools/*/targets.mk)

help:
	@echo "modules        build the module; KERNELDIR picks the kernel (default target)"
	@echo "clean          remove what was built in the checkout"
	@sed -n 's/^## //p' $(MAKEFILE_LIST)

.PHONY: modules clean help
