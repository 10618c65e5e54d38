# SPDX-License-Identifier: GPL-2.0
"""Sphinx's settings."""

project = "lbr_callstack"
highlight_language = "none"
html_show_copyright = False
html_theme_options = {"page_width": "1200px"}
