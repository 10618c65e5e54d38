# SPDX-License-Identifier: GPL-2.0

## demo           profile sqlite3 in a guest with the switch off and on; writes build/demo/*.svg
demo:
	@mkdir -p build/demo
	tools/lab/vm --share build/demo -- /src/tools/demo/profile
	@echo "Open the flame graphs in a browser: build/demo/off.svg and build/demo/on.svg"

.PHONY: demo
