# SPDX-License-Identifier: GPL-2.0

## lint           run the linters; PATHS="..." picks files or directories
lint:
	tools/lint/lint $(PATHS)

.PHONY: lint
