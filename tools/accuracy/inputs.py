# SPDX-License-Identifier: GPL-2.0
"""The workloads' files: those in inputs/, the programs, and bulk data that is always the same."""

import json
import random
import shutil
import string
from pathlib import Path

C_FUNCTION = """
int f{n}(int *v, int n) {{
    int s = {n};
    for (int i = 0; i < n; i++) {{ if (v[i] % {n} > s) s += v[i] * i; else v[i] ^= s >> 3; }}
    switch (s & 3) {{ case 0: return s / {n}; case 1: return v[s]; default: return -s; }}
}}"""
GO_FUNCTION = """
func F{n}(v []int, m map[int]string) (s string) {{
    for i, x := range v {{ if x%{n} > i {{ s += m[x] }} else {{ v = append(v, x^i) }} }}
    return
}}"""
RUST_FUNCTION = """
pub fn f{n}(v: &[u32]) -> Vec<u32> {{
    v.iter().filter(|x| *x % {n} > 1).map(|x| x ^ 5).collect()
}}"""
PASCAL_FUNCTION = """
function f{n}(const v: array of longint; s: ansistring): ansistring;
var i: longint;
begin
    f{n} := s;
    for i := 0 to high(v) do
        case v[i] mod {n} of 0: f{n} := f{n} + s; 1: delete(s, 1, i); else str(v[i] * i, s) end
end;"""
REQUEST = "GET /script.cmake HTTP/1.1\r\nHost: lab\r\nAccept-Encoding: gzip\r\n"


def write(directory: Path, programs: Path) -> None:
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9)))
                  for _ in range(2000)]
    items = [(chance.choice(vocabulary), chance.randrange(1000), chance.choices(vocabulary, k=3))
             for _ in range(2000)]
    files = {
        "words": "".join(" ".join(chance.choices(vocabulary, k=10)) + "\n" for _ in range(6000)),
        "items.json": json.dumps([{"name": name, "price": price, "tags": tags}
                                  for name, price, tags in items]),
        "items.xml": "<items>\n" + "".join(
            f'<item name="{name}" price="{price}"><tag>{"</tag><tag>".join(tags)}</tag></item>\n'
            for name, price, tags in items) + "</items>\n",
        "source.c": "".join(C_FUNCTION.format(n=n) for n in range(3, 9)),
        "source.go": "package p" + "".join(GO_FUNCTION.format(n=n) for n in range(3, 15)),
        "source.rs": "".join(RUST_FUNCTION.format(n=n) for n in range(3, 5)),
        "source.pas": "".join(PASCAL_FUNCTION.format(n=n) for n in range(3, 40)) + "begin end.",
        "macros.m4": "".join(f"define(`{word}', `translit(`{word}_', `a-m', `A-M')')dnl\n"
                             for word in vocabulary[:500]),
        "settings": "".join(f"{name}{price} = [{tags[0]} [{tags[1]}]] # {' '.join(tags * 3)}\n"
                            for name, price, tags in items * 6),
        "requests": f"{REQUEST}\r\n" * 1000 + f"{REQUEST}Connection: close\r\n\r\n",
    }
    shutil.copytree(Path(__file__).parent / "inputs", directory)
    shutil.copytree(programs, directory, dirs_exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)
