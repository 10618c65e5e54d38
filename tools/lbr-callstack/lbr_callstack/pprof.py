# SPDX-License-Identifier: GPL-2.0
"""Write a profile in pprof's format."""

from __future__ import annotations

import gzip
from typing import Any

from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import-untyped]

from .profile import OFF_CPU, Profile, Style

# The fields that we write, by the names and numbers that pprof's profile.proto
# gives them. A capital begins a message's name; * marks a repeated field.
SCHEMA = {
    "ValueType": {"type": (1, "int64"), "unit": (2, "int64")},
    "Label": {"key": (1, "int64"), "str": (2, "int64")},
    "Sample": {"location_id": (1, "*uint64"), "value": (2, "*int64"), "label": (3, "*Label")},
    "Mapping": {"id": (1, "uint64"), "memory_start": (2, "uint64"), "memory_limit": (3, "uint64"),
                "filename": (5, "int64"), "build_id": (6, "int64"), "has_functions": (7, "bool")},
    "Line": {"function_id": (1, "uint64")},
    "Location": {"id": (1, "uint64"), "mapping_id": (2, "uint64"), "address": (3, "uint64"),
                 "line": (4, "*Line")},
    "Function": {"id": (1, "uint64"), "name": (2, "int64")},
    "Profile": {"sample_type": (1, "*ValueType"), "sample": (2, "*Sample"),
                "mapping": (3, "*Mapping"), "location": (4, "*Location"),
                "function": (5, "*Function"), "string_table": (6, "*string"),
                "time_nanos": (9, "int64"), "duration_nanos": (10, "int64"),
                "period_type": (11, "ValueType"), "period": (12, "int64")},
}
# Every file is mapped whole, in a range of this size that is its own. So a
# location is the same in each process, and profiles merge.
MAPPING_SIZE = 1 << 32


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
        return profile.kind, "count"
    return "off_cpu" if profile.kind == OFF_CPU else "cpu", "nanoseconds"


def render(profile: Profile, style: Style) -> bytes:
    message = Message(time_nanos=int(profile.start * 1e9),
                      duration_nanos=int(profile.duration * 1e9))
    strings, locations, mappings, functions = Numbering(0), Numbering(), Numbering(), Numbering()
    strings[""] = 0

    kind, unit = value_type(profile)
    message.sample_type.add(type=strings["samples"], unit=strings["count"])
    message.sample_type.add(type=strings[kind], unit=strings[unit])
    message.period_type.CopyFrom(message.sample_type[1])
    message.period = sum(profile.weights.values()) // (sum(profile.samples.values()) or 1)

    for stack, count in profile.samples.most_common():
        sample = message.sample.add(location_id=[locations[place] for place in stack.locations],
                                    value=[count, profile.weights[stack]])
        for key, text in (("comm", stack.command), ("cgroup", stack.cgroup)):
            if text:
                sample.label.add(key=strings[key], str=strings[text])
    for place, number in locations.items():
        mapping = mappings[place.file, place.build_id]
        message.location.add(id=number, mapping_id=mapping,
                             address=mapping * MAPPING_SIZE + place.offset % MAPPING_SIZE
                             ).line.add(function_id=functions[place.function])
    for (file, build_id), number in mappings.items():
        message.mapping.add(id=number, memory_start=number * MAPPING_SIZE,
                            memory_limit=(number + 1) * MAPPING_SIZE, filename=strings[file],
                            build_id=strings[build_id], has_functions=True)
    for name, number in functions.items():
        message.function.add(id=number, name=strings[name])
    message.string_table.extend(text.encode(errors="replace").decode() for text in strings)
    return gzip.compress(message.SerializeToString(), compresslevel=6)
