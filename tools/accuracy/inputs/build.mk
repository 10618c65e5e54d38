# SPDX-License-Identifier: GPL-2.0
# A parallel build of six libraries.

all: $(foreach n,1 2 3 4 5 6,lib$(n).so)

%.so: source.c
	gcc -O2 -fPIC -include stdlib.h -c -o $*.o $<
	gcc -shared -o $@ $*.o
