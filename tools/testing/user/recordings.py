# SPDX-License-Identifier: GPL-2.0
"""Make recordings in perf's pipe format, record by record, for what no real run gives at will."""

import contextlib
import os
import struct

from lbr_callstack.connection import Connection

CPU_CLOCK, CONTEXT_SWITCHES = 0, 3
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = -128 % (1 << 64), -512 % (1 << 64)
MARKER = 0xfff
SECOND = 1_000_000_000

IP, TID, TIME, CALLCHAIN, PERIOD, BRANCH_STACK, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 5, 8, 11, 16))
SAMPLE_ID_ALL, CONTEXT_SWITCH = 1 << 18, 1 << 26
BRANCH_CALL_STACK = 1 << 11


def padded(text):
    data = os.fsencode(text) + b"\0"
    return data + bytes(-len(data) % 8)


class Recording:
    """Times are in seconds. An event's ID is its index plus 1."""

    def __init__(self, *events, lbr=False):
        self.data = bytearray(b"PERFILE2" + struct.pack("Q", 16))
        self.lbr = lbr
        fields = IP | TID | TIME | CALLCHAIN | PERIOD | IDENTIFIER | BRANCH_STACK * lbr
        for index, config in enumerate(events or [CPU_CLOCK]):
            attr = struct.pack("IIQQQQQ24xQ48x", 1, 128, config, 1, fields, 0,
                               SAMPLE_ID_ALL | CONTEXT_SWITCH, BRANCH_CALL_STACK * lbr)
            self.add(64, attr + struct.pack("Q", index + 1))

    def add(self, kind, body=b"", misc=0):
        self.data += struct.pack("IHH", kind, misc, 8 + len(body)) + body

    def side_band(self, kind, body, time, pid, tid=None, misc=0):
        self.add(kind, body + struct.pack("IIQQ", pid, tid or pid, int(time * SECOND), 1), misc)

    def command(self, time, pid, name, by_exec=False):
        self.side_band(3, struct.pack("II", pid, pid) + padded(name), time, pid,
                       misc=by_exec << 13)

    def fork(self, time, pid, parent):
        self.side_band(7, struct.pack("IIIIQ", pid, parent, pid, parent, 0), time, parent)

    def exit(self, time, pid):
        self.side_band(4, struct.pack("IIIIQ", pid, 1, pid, 1, 0), time, pid)

    def switch(self, time, pid, is_in):
        self.side_band(14, b"", time, pid, misc=(not is_in) << 13)

    def lost(self, time, count):
        self.side_band(2, struct.pack("QQ", 1, count), time, 0)

    def mapping(self, time, pid, start, size, path, build_id="", offset=0, has_inode=True):
        """Without a build ID it names the inode that @path has now, if any."""
        identity = bytes(24)
        if build_id:
            identity = struct.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        elif has_inode and os.path.exists(path):
            status = os.stat(path)
            identity = struct.pack("IIQQ", os.major(status.st_dev), os.minor(status.st_dev),
                                   status.st_ino, 0)
        self.side_band(10, struct.pack("IIQQQ", pid, pid, start, size, offset) + identity
                       + struct.pack("II", 5, 2) + padded(path), time, pid,
                       misc=USER | bool(build_id) << 14)

    def kernel_mapping(self, start, path, build_id=""):
        identity = struct.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        self.side_band(10, struct.pack("iIQQQ", -1, 0, start, 1 << 20, start) + identity + bytes(8)
                       + padded(path), 0, 0, misc=KERNEL | 1 << 14)

    def sample(self, time, pid, user=(), kernel=(), period=1, event=0, branches=()):
        chain = [*([CONTEXT_KERNEL, *kernel] if kernel else []),
                 *([CONTEXT_USER, *user] if user else [])]
        body = struct.pack(f"QQIIQQQ{len(chain)}Q", event + 1, chain[1], pid, pid,
                           int(time * SECOND), period, len(chain), *chain)
        if self.lbr:
            body += struct.pack("Q", len(branches)) + b"".join(
                struct.pack("QQQ", source, target, 0) for source, target in branches)
        self.add(9, body, KERNEL if kernel else USER)

    def end_round(self):
        self.add(68)

    def save(self, path):
        self.end_round()
        path.write_bytes(self.data)
        return path


def collected_parts(data):
    """What collect would write for one interval in which perf gave it @data.

    Its samples must lie in the future, since those from before the start are dropped.
    """
    (reading, writing), (answers, its_answers) = os.pipe(), os.pipe()
    os.write(its_answers, b"ack\n")
    os.close(its_answers)
    with contextlib.closing(Connection([f"--perf={reading} -1 {answers} -1 0", "--continuous=0"],
                                       [reading, answers])) as reader:
        os.close(reading)
        os.close(answers)
        reader.receive("ready")
        with open(writing, "wb") as pipe:
            pipe.write(data)
        reader.receive("ended")
        reader.send("rotate", 1000 * SECOND, 60 * SECOND, 600 * SECOND)
        parts = []
        while (message := reader.receive("part", "rotated"))[0] == "part":
            parts.append(reader.replies.read(int(message[1])))
        # It has reaped its workers, so this counts them too.
        reader.close(60)
    return parts
