# SPDX-License-Identifier: GPL-2.0
"""Write and read pprof's format. reader/pprof.c lays out collect's profiles in the same way."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import-untyped]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from . import CUT, UNKNOWN, Error
from .profile import OFF_CPU, WALL, Location, Profile, Stack

# The fields that we use, by the names and numbers that pprof's profile.proto
# gives them. A capital begins a message's name; * marks a repeated field.
SCHEMA = {
    "ValueType": {"type": (1, "int64"), "unit": (2, "int64")},
    "Label": {"key": (1, "int64"), "str": (2, "int64"), "num": (3, "int64")},
    "Sample": {"location_id": (1, "*uint64"), "value": (2, "*int64"), "label": (3, "*Label")},
    "Mapping": {"id": (1, "uint64"), "memory_start": (2, "uint64"), "memory_limit": (3, "uint64"),
                "file_offset": (4, "uint64"), "filename": (5, "int64"), "build_id": (6, "int64"),
                "has_functions": (7, "bool"), "has_filenames": (8, "bool"),
                "has_line_numbers": (9, "bool"), "has_inline_frames": (10, "bool")},
    "Line": {"function_id": (1, "uint64"), "line": (2, "int64")},
    "Location": {"id": (1, "uint64"), "mapping_id": (2, "uint64"), "address": (3, "uint64"),
                 "line": (4, "*Line")},
    "Function": {"id": (1, "uint64"), "name": (2, "int64"), "filename": (4, "int64")},
    "Profile": {"sample_type": (1, "*ValueType"), "sample": (2, "*Sample"),
                "mapping": (3, "*Mapping"), "location": (4, "*Location"),
                "function": (5, "*Function"), "string_table": (6, "*bytes"),
                "time_nanos": (9, "int64"), "duration_nanos": (10, "int64"),
                "period_type": (11, "ValueType"), "period": (12, "int64"),
                "default_sample_type": (14, "int64")},
}
# Each file has a range of this size to itself, so a location is the same in every process. The
# range begins with the file's code, since 'go tool pprof' assumes that whatever the offset says.
MAPPING_SIZE = 1 << 32
LARGEST_VALUE = (1 << 63) - 1
LARGEST_PROFILE = 1 << 30
GZIP_WINDOW = 16 + zlib.MAX_WBITS

# pprof's names for what is measured in nanoseconds, and an event that stands for each.
TIMES = {"cpu": "cpu-clock", "off_cpu": OFF_CPU, "wall": WALL}


def profile_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="pprof.proto", package="pprof", syntax="proto3")
    kinds = descriptor_pb2.FieldDescriptorProto
    for message_name, fields in SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            kind = declared.lstrip("*")
            entry = message.field.add(name=name, number=number)
            entry.label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            if kind in SCHEMA:
                entry.type, entry.type_name = kinds.TYPE_MESSAGE, f".pprof.{kind}"
            else:
                entry.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])["pprof.Profile"]


Message = profile_class()


class Numbering(dict[Any, int]):
    """Gives each new key the next number."""

    def __init__(self, first: int = 1) -> None:
        self.first = first

    def __missing__(self, key: Any) -> int:
        self[key] = self.first + len(self)
        return self[key]


def value_type(profile: Profile) -> tuple[str, str]:
    if not profile.in_nanoseconds:
        return profile.kind or "weight", "count"
    return next((name for name in TIMES if TIMES[name] == profile.kind), "cpu"), "nanoseconds"


def addresses(stack: Stack) -> Iterator[tuple[Location, ...]]:
    """To pprof, an address with all that is inlined at it is one location."""
    first = 0
    for index, frame in enumerate(stack.locations, 1):
        if not frame.inlined or index == len(stack.locations):
            yield stack.locations[first:index]
            first = index


def labels(profile: Profile, stack: Stack) -> dict[str, str]:
    """The IDs are text, since pprof takes a label's number for a size."""
    found = {"comm": stack.command, "cgroup": stack.cgroup, "process": stack.process,
             "pid": str(stack.pid or ""), "thread": stack.command if stack.tid else "",
             "tid": str(stack.tid or "")}
    if profile.kind == WALL:
        found["state"] = "waiting" if stack.waiting else "running"
    return {key: text for key, text in found.items() if text}


def add_locations(message: Any, profile: Profile, locations: Numbering, strings: Numbering) -> None:
    mappings, functions = Numbering(), Numbering()
    have_lines = set()
    for frames, number in locations.items():
        file = frames[-1].file, frames[-1].build_id
        mapping, offset = mappings[file], frames[-1].offset - profile.code_offsets.get(file, 0)
        location = message.location.add(id=number, mapping_id=mapping,
                                        address=mapping * MAPPING_SIZE + offset % MAPPING_SIZE)
        for frame in frames:
            location.line.add(function_id=functions[frame.function, frame.source], line=frame.line)
            if frame.line:
                have_lines.add(mapping)
    for (path, build_id), number in mappings.items():
        # A mapping with a stand-in for a name claims nothing, so that a server can still name it.
        named = path not in profile.stripped and path not in profile.unread
        lined = named and number in have_lines
        message.mapping.add(id=number, memory_start=number * MAPPING_SIZE,
                            memory_limit=(number + 1) * MAPPING_SIZE, filename=strings[path],
                            file_offset=profile.code_offsets.get((path, build_id), 0),
                            build_id=strings[build_id], has_functions=named, has_filenames=lined,
                            has_line_numbers=lined, has_inline_frames=lined)
    for (name, source), number in functions.items():
        message.function.add(id=number, name=strings[name], filename=strings[source])


def render(profile: Profile) -> bytes:
    if sum(profile.weights.values()) > LARGEST_VALUE:
        raise Error("the weights add up to more than pprof's 63 bits hold.")
    message = Message(time_nanos=max(int(profile.start * 1e9), 0),
                      duration_nanos=int(profile.duration * 1e9))
    strings, locations = Numbering(0), Numbering()
    strings[""] = 0

    kind, unit = value_type(profile)
    message.sample_type.add(type=strings["samples"], unit=strings["count"])
    message.sample_type.add(type=strings[kind], unit=strings[unit])
    message.period_type.CopyFrom(message.sample_type[1])
    message.period = sum(profile.weights.values()) // (sum(profile.samples.values()) or 1)

    for stack, weight in profile.weights.most_common():
        sample = message.sample.add(location_id=[locations[frames] for frames in addresses(stack)],
                                    value=[profile.samples[stack], weight])
        for key, text in labels(profile, stack).items():
            sample.label.add(key=strings[key], str=strings[text])
    add_locations(message, profile, locations, strings)
    message.string_table.extend(text.encode(errors="replace") for text in strings)
    compressor = zlib.compressobj(wbits=GZIP_WINDOW)
    return compressor.compress(message.SerializeToString()) + compressor.flush()


def read_locations(message: Any, strings: list[str]) -> dict[int, list[Location]]:
    mappings = {mapping.id: mapping for mapping in message.mapping}
    functions = {function.id: function for function in message.function}
    locations = {}
    for location in message.location:
        mapping = mappings.get(location.mapping_id)
        file, build_id, offset = UNKNOWN, "", location.address
        if mapping:
            file, build_id = strings[mapping.filename] or UNKNOWN, strings[mapping.build_id]
            offset += mapping.file_offset - mapping.memory_start
        stand_in = file if file.startswith("[") else f"{file.rpartition('/')[2]}@{offset:#x}"
        stand_ins = stand_in, f"{file.rpartition('/')[2]}+0x"
        frames = []
        for index, line in enumerate(location.line, 1):
            function = functions[line.function_id]
            name = strings[function.name] or stand_in
            named = name == CUT or not name.startswith(stand_ins)
            frames.append(Location(name, file, build_id, offset, strings[function.filename],
                                   line.line, index < len(location.line), named))
        locations[location.id] = frames or [Location(stand_in, file, build_id, offset, named=False)]
    return locations


def read_message(message: Any) -> Profile:
    strings = [text.decode(errors="replace") for text in message.string_table]
    types = [(strings[kind.type], strings[kind.unit]) for kind in message.sample_type]
    # As pprof does, take the last kind of value unless the profile names another.
    chosen = next((index for index, (name, _) in enumerate(types)
                   if name == strings[message.default_sample_type]), len(types) - 1)
    counted = types.index(("samples", "count")) if ("samples", "count") in types else None
    name, unit = types[chosen]
    profile = Profile(TIMES.get(name, name) if unit == "nanoseconds" else name,
                      start=message.time_nanos / 1e9, duration=message.duration_nanos / 1e9)

    locations = read_locations(message, strings)
    for mapping in message.mapping:
        path = strings[mapping.filename]
        profile.code_offsets[path, strings[mapping.build_id]] = mapping.file_offset
        if not mapping.has_functions and path.startswith("/"):
            profile.stripped.add(path)
    for sample in message.sample:
        if sample.value[chosen] < 0:
            raise Error("it has negative values, as a difference of two profiles does.")
        tags = {strings[label.key]: strings[label.str] or str(label.num) for label in sample.label}
        pid, tid = (int(text) if text.isdecimal() and len(text) < 11 else 0
                    for text in (tags.get("pid", ""), tags.get("tid", "")))
        frames = tuple([frame for number in sample.location_id for frame in locations[number]])
        stack = Stack(tags.get("comm", ""), tags.get("cgroup", ""), frames, pid, tid,
                      tags.get("process", ""),
                      profile.event == OFF_CPU or tags.get("state") == "waiting")
        if frames:
            profile.add(stack, sample.value[chosen],
                        1 if counted is None else sample.value[counted])
    return profile


def read(data: bytes) -> Profile:
    """Any program's profile, compressed or not."""
    try:
        if data.startswith(b"\x1f\x8b"):
            decompressor = zlib.decompressobj(GZIP_WINDOW)
            data = decompressor.decompress(data, LARGEST_PROFILE)
            if not decompressor.eof:
                raise Error("the pprof profile is " + (
                    "truncated." if len(data) < LARGEST_PROFILE else "larger than 1 GiB."))
        return read_message(Message.FromString(data))
    # The last two come from a number that refers to nothing.
    except (zlib.error, DecodeError, IndexError, KeyError):
        raise Error("this is not a valid pprof profile.") from None
