# SPDX-License-Identifier: GPL-2.0

## demo           profile sqlite3 in a guest with the switch off and on; writes build/demo/*.svg
demo:
	@mkdir -p build/demo
	tools/lab/vm --packages base --share build/demo -- /src/tools/demo/profile
	@echo "Open the flame graphs in a browser: off.svg, on.svg and lbr.svg in build/demo"

.PHONY: demo
