# SPDX-License-Identifier: GPL-2.0
"""In a guest: 'stack' on a process that hangs whoever reads its memory map."""

import time

from common import AS_NOBODY, compile_program, expect, prepare_guest, running, sh, unwrapped


def test_a_locked_address_space():
    prepare_guest()
    sh("""modprobe -a loop ext4; truncate -s 8M disk; mkfs.ext4 -q disk
          mkdir frozen; mount -o loop disk frozen; head -c 4096 /dev/zero >frozen/file""")
    with running(f"{compile_program('server')} write_page lock_twice") as pid:
        try:
            time.sleep(5)
            sh(f"timeout 5 cat /proc/{pid}/maps", status=124)
            text = sh(f"timeout 300 lbr-callstack stack {pid}")
            expect("perf would hang", sh(f"timeout 300 lbr-callstack record -p {pid}", 1))
        finally:
            sh("fsfreeze -u frozen")
    expect(f"address space of process {pid} is locked", text)
    for function in ("ext4_page_mkwrite", "munmap", "futex_wait"):
        expect(function, text)
    assert text.count("1 thread in uninterruptible sleep") == 2, text


def test_what_stack_refuses():
    prepare_guest()
    expect("kernel thread", sh("lbr-callstack stack 2", 1))
    expect("no process 4000000", sh("lbr-callstack stack 4000000", 1))
    expect("only root", sh(f"{AS_NOBODY} lbr-callstack stack 1", 1))


def test_without_root_the_missing_threads_are_counted():
    prepare_guest()
    sh("chmod 777 .; sysctl kernel.perf_event_paranoid=1")
    with running(f"{AS_NOBODY} {compile_program('server')} lock_twice idle spin") as pid:
        text = sh(f"{AS_NOBODY} lbr-callstack record --wall -o /tmp/wall.folded -p {pid} -d 1s")
    expect("lacks the waits of 3 threads.*only root", unwrapped(text))
