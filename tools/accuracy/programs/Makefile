# SPDX-License-Identifier: GPL-2.0
# The workloads that are compiled. tools/accuracy/accuracy runs this in the lab's root.

VPATH := tools/accuracy/programs
OUT := build/accuracy/programs
PROGRAMS := Shop.class Library.class Maze.class router.beam ledger.beam parser graph pipeline \
	walker Payroll.exe ffi thunks next-call

all: $(PROGRAMS:%=$(OUT)/%)

$(shell mkdir -p $(OUT))

$(OUT)/%.class: %.java
	javac -d $(OUT) $<

$(OUT)/%.exe: %.cs
	mcs -optimize -out:$@ $<

$(OUT)/%.beam: %.erl
	erlc -o $(OUT) $<

$(OUT)/%: %.ml
	cp $< /tmp && ocamlopt -o $@ /tmp/$(<F)

$(OUT)/%: %.cc
	g++ -O2 -Wall -o $@ $< -lboost_context

$(OUT)/ffi: ffi.c
	gcc -O2 -Wall -o $@ $< -lffi

$(OUT)/thunks: thunks.c
	gcc -O2 -Wall -fcf-protection=none -mfunction-return=thunk -mindirect-branch=thunk -o $@ $<

$(OUT)/next-call: next-call.S
	gcc -o $@ $<
