# SPDX-License-Identifier: GPL-2.0
"""The programs that are measured. All but those in programs/ are Debian's own builds.

Never study a held-out program's failures to improve the unwinder: its
figures would then predict nothing. Move it to TUNING first, and replace it.
"""

import enum
import shlex
from typing import NamedTuple


class Kind(enum.Enum):
    PLAIN = "program"
    FORK = "forked child"
    SERVER = "server"
    SHAPE = "a few unusual instructions"
    SCRIPT = "a runtime's program that ends"
    RUNTIME = "a runtime's program that runs until it is killed"
    JOB = "a job of many processes"


class Workload(NamedTuple):
    """@command runs among the files of inputs.py. A server is attached to
    once @ready succeeds, and then serves @client. A runtime is attached to after
    @warm_up instructions. @runtime names its targets. @witness is another method that
    must agree with the truth, and for how many percent of the samples. @packages are
    unpacked into root/, so that the lab's own root need not hold them."""

    name: str
    command: str
    kind: Kind = Kind.PLAIN
    ready: str = ""
    client: str = ""
    status: int = 0
    warm_up: int = 100_000_000
    runtime: str = ""
    witness: tuple[str, float] | None = None
    has_tables: bool = True
    is_many: bool = False
    packages: tuple[str, ...] = ()

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command)


PERL = r"""
    use Data::Dumper; use Text::Wrap;
    open F, "words"; while (<F>) { $n{lc $1}++ while /(\w+)/g; eval { die }; last if $. > 1200 }
    print wrap("", "", join " ", sort { $n{$a} <=> $n{$b} or $a cmp $b } keys %n), Dumper(\%n)"""
PYTHON = """
import json, re
for _ in range(2):
    text = json.dumps(json.load(open("items.json")), indent=1, sort_keys=True)
    print(sorted(set(re.findall("[a-z]+", text)), key=lambda word: word[::-1]))"""
LUA = """
    local function tree(n) return n > 0 and {tree(n - 1), tree(n - 1)} or {} end
    local list = {}
    for word in io.open("words"):read(90000):gmatch("%a+") do
        list[#list + 1] = word:gsub("[aeiou]", string.upper)
        pcall(error, tree(1))
    end
    table.sort(list, function(a, b) return a > b end)"""
RUBY = """
    words = File.read("words", 60000).split
    each = words.each
    1000.times { each.next }
    p words.group_by(&:size).map { |_, list| list.sort_by(&:reverse).tally }
    words.first(2000).each { |word| Integer(word) rescue word.gsub(/[aeiou]/) { $&.upcase } }"""
RUBY_HELD_OUT = """
    Point = Struct.new(:word, :rank) { include Comparable; def <=>(other) = rank <=> other.rank }
    source = Fiber.new { File.foreach("words").first(1500).each { Fiber.yield _1 }; nil }
    points = []
    while line = source.resume
        catch(:next) do
            line.scan(/\\w+/) { throw :next if _1.size > 9; points << Point[_1, _1.sum] }
        end
    end
    p Marshal.load(Marshal.dump(points.sort)).each_cons(2).lazy.map { _1.hash ^ _2.hash }.max
    p Thread.new { (1..1500).inject(:*).digits.tally }.value"""
PHP = """
    $items = json_decode(file_get_contents("items.json"), true);
    for ($i = 0; $i < 6; $i++) {
        usort($items, fn($a, $b) => strcmp(md5($a["name"] . $i), md5($b["name"] . $i)));
        echo preg_replace_callback("/[a-f]+/", fn($m) => ucfirst($m[0]), serialize($items));
    }"""
ASH = """
gcd() { if [ "$2" -eq 0 ]; then result=$1; else gcd "$2" $(($1 % $2)); fi; }
i=1
while [ $i -lt 1200 ]; do
    gcd $((i * 7919)) 360
    name=item-$i.$result
    case ${name##*.} in 1|2|3) printf '%s\\n' "${name%.*}";; *) eval "seen_$result=$i";; esac
    i=$((i + 1))
done
"""

AWK = """
    { for (i = 1; i <= NF; i++) { w = $i; gsub(/[aeiou]/, "-", w); n[w]++ } }
    NR > LINES { exit } END { for (w in n) printf "%s %d\\n", toupper(w), n[w] }"""
BASH = """
    count() { local w; for w; do seen[$w]=$((${seen[$w]:-0} + 1)); done; }
    declare -A seen; i=0
    while ((i++ < 250)) && read -r line; do count ${line//e/E}; done <words"""
SQL = """
    create table t(n int, s text); create index i on t(s);
    with recursive c(x) as (select 1 union all select x + 1 from c where x < 9000)
        insert into t select x, cast(x * 7919 % 10007 as text) from c;
    select a.n % 17, count(*), max(b.s) from t a join t b on a.s = b.s group by 1 order by 2"""
NODE_WORDS = """
    const words = fs.readFileSync("words", "utf8").split(/ /), seen = new Map();
    const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
    words.forEach(word => seen.set(word, (seen.get(word) || 0) + fib(word.length)));
    JSON.stringify([...seen].sort((a, b) => a[1] - b[1]))"""
NODE_TREE = """
    class Tree {
        add(key) { if (!this.key) this.key = key;
                   else (this[key < this.key ? "left" : "right"] ??= new Tree()).add(key) }
        *keys() { if (this.left) yield* this.left.keys(); yield this.key;
                  if (this.right) yield* this.right.keys() }
    }
    for (let i = 0; i < 6; i++) {
        const tree = new Tree();
        for (const item of JSON.parse(fs.readFileSync("items.json"))) tree.add(item.name + i);
        util.inspect([...tree.keys()].map(key => key.replace(/[aeiou]/g, c => c + c)));
    }"""
NODE_HELD_OUT = """
    const lines = fs.readFileSync("words", "utf8").split(/\\n/).slice(0, 1500), index = {};
    const shared = (a, b) => a && b && a[0] == b[0] ? 1 + shared(a.slice(1), b.slice(1)) : 0;
    async function add(line, number) {
        for (const word of await line.split(" ")) (index[word] ??= new Set()).add(number)
    }
    Promise.all(lines.map(add)).then(() => Object.keys(index).sort().forEach((word, at, all) => {
        const best = all.slice(at + 1, at + 40).reduce((n, to) => Math.max(n, shared(word, to)), 0);
        try { Buffer.from(`${word}:${[...index[word]]}`).toString("base64").repeat(best - 1) }
        catch { index[word].clear() }
    }))"""
JQ = 'group_by(.tags[0]) | map({name: .[0].name | sub("a"; "b"), sum: map(.price) | add})'
GO_TOOLS = "/usr/lib/go/pkg/tool/linux_amd64"
GO_SOURCE = "/usr/share/go/src/net/http/h2_bundle.go"
POSTGRES = "/usr/lib/postgresql/17/bin"
PSQL = f"{POSTGRES}/psql -h /tmp -U postgres -c"

JAVA_WARM_UP = 1_000_000_000
FRAME_POINTER = "-XX:+PreserveFramePointer"
PHP_JIT = ("php -n -d zend_extension=opcache -d opcache.enable_cli=1 -d opcache.jit=tracing "
           "-d opcache.jit_buffer_size=16M")
# No line matches. With its output in /dev/null, grep would stop at the first that does.
PCRE = r"(?i)^\w+?\d+ = (\[(?:[^][]++|(?1))*\]) #.*?\b(\w+)\b.*\b\2\d"
ERL = "erl +JPperf true -noshell -s"

quote = shlex.quote


def _endless(runtime: str, number: int, command: str, warm_up: int = 100_000_000,
             witness: tuple[str, float] | None = None) -> Workload:
    return Workload(f"{runtime}-{number}", command, Kind.RUNTIME, warm_up=warm_up,
                    runtime=runtime, witness=witness)


TUNING = (
    Workload("perl", f"perl -e {quote(PERL)}"),
    Workload("lua", f"lua5.4 -e {quote(LUA)}"),
    Workload("ruby", f"ruby --disable-gems -e {quote(RUBY)}"),
    Workload("gawk", f"gawk -v LINES=4000 {quote(AWK)} words"),
    Workload("bash", f"bash -c {quote(BASH)}"),
    Workload("sqlite3", f"sqlite3 :memory: {quote(SQL)}"),
    Workload("xz", "xz -T2 -2 --block-size=100000 -c words"),
    Workload("bzip2", "bzip2 -c words"),
    Workload("xmllint", "xmllint --format items.xml items.xml items.xml items.xml"),
    Workload("cmake", "cmake -P script.cmake"),
    Workload("git", "git diff --no-index --word-diff --patience words items.xml", status=1),
    Workload("objdump", "objdump -d /usr/bin/dash"),
    Workload("cc1", "/usr/libexec/gcc/x86_64-linux-gnu/14/cc1 -quiet -O2 source.c -o -"),
    Workload("clang-format", "clang-format" + " source.c" * 12),
    Workload("busybox", f"busybox awk -v LINES=1500 {quote(AWK)} words", has_tables=False),
    Workload("busybox-sh", f"busybox sh -c {quote(ASH)}", has_tables=False),
    Workload("perl-child", "perl -e " + quote(f"if (fork) {{ wait; exit }} {PERL}"), Kind.FORK),
    Workload("nginx", "nginx -p . -c nginx.conf", Kind.SERVER,
             ready="busybox wget -O- http://127.0.0.1:8080/script.cmake",
             client="busybox nc 127.0.0.1 8080 <requests"),
    Workload("gofmt", f"/usr/lib/go/bin/gofmt {GO_SOURCE}", Kind.SCRIPT, runtime="go"),
    Workload("go-compile", f"{GO_TOOLS}/compile -p p -o p.o source.go", Kind.SCRIPT, runtime="go"),
    Workload("go-cover", f"{GO_TOOLS}/cover -mode=count {GO_SOURCE}", Kind.SCRIPT, runtime="go"),
    Workload("node-1", f"node -e {quote(NODE_WORDS)}", Kind.SCRIPT, runtime="node"),
    Workload("node-2", f"node -e {quote(NODE_TREE)}", Kind.SCRIPT, runtime="node"),
    Workload("java-quick", "java -Dorders=100 Shop", Kind.SCRIPT, runtime="java"),
    _endless("java", 1, "java Shop", JAVA_WARM_UP),
    _endless("java-fp", 1, f"java {FRAME_POINTER} Shop", JAVA_WARM_UP, ("fp", 75)),
    _endless("java-virtual", 1, "java Shop virtual", JAVA_WARM_UP),
    _endless("java-virtual", 1, f"java {FRAME_POINTER} Shop virtual",
             JAVA_WARM_UP)._replace(name="java-virtual-fp"),
    _endless("java-virtual", 2, "java Library virtual", JAVA_WARM_UP),
    _endless("luajit", 1, "luajit particles.lua"),
    _endless("luajit", 2, "luajit markov.lua"),
    _endless("luajit", 3, "luajit calculator.lua"),
    _endless("luajit", 4, "luajit life.lua"),
    _endless("pypy", 1, "pypy3 catalog.py", 600_000_000),
    _endless("sbcl", 1, "sbcl --script algebra.lisp", 100_000_000, ("fp", 80)),
    _endless("sbcl", 2, "sbcl --script zoo.lisp", 600_000_000),
    _endless("sbcl", 3, "sbcl --script queens.lisp", 200_000_000),
    _endless("ocaml", 1, "./parser", witness=("dwarf", 98)),
    _endless("erlang", 1, f"{ERL} router main", 1_200_000_000, ("fp", 48)),
    _endless("boost", 1, "./pipeline", witness=("dwarf", 99)),
    _endless("php-jit", 1, f"{PHP_JIT} routes.php"),
    _endless("mono", 1, "mono Payroll.exe", 300_000_000),
    Workload("pcre2-1", f"grep -cP {quote(PCRE)} settings", Kind.SCRIPT, status=1, runtime="pcre2"),
    Workload("ffi", "./ffi", Kind.SHAPE, witness=("dwarf", 99)),
    # GCC's table is wrong at the return thunk's ret, which is one instruction in twenty.
    Workload("thunks", "./thunks", Kind.SHAPE, witness=("dwarf", 88)),
    Workload("next-call", "./next-call", Kind.SHAPE, witness=("dwarf", 99)),
    Workload("build", "make -B -j4 -f build.mk", Kind.JOB, is_many=True),
    Workload("script", "sh script.sh 40", Kind.JOB, is_many=True),
    Workload("nginx-100", "nginx -p . -c nginx-100.conf", Kind.SERVER, is_many=True,
             ready="[ $(pgrep -c nginx) -gt 100 ]", client="perl client.pl 400"),
)

HELD_OUT = (
    Workload("python3", f"python3 -c {quote(PYTHON)}"),
    Workload("ruby-2", f"ruby --disable-gems -e {quote(RUBY_HELD_OUT)}"),
    Workload("php", f"php -n -r {quote(PHP)}"),
    Workload("tclsh", "tclsh script.tcl"),
    Workload("rustc", "rustc -O --crate-type=lib --emit=asm -o - source.rs"),
    Workload("jq", f"jq {quote(JQ)} items.json items.json"),
    Workload("sort", "sort -k2 -u words items.xml words items.xml words"),
    Workload("zstd", "zstd -15 -c words"),
    Workload("brotli", "brotli -q 9 -c words"),
    Workload("xsltproc", "xsltproc sort.xsl items.xml"),
    Workload("troff", "troff -Tascii words"),
    Workload("m4", "m4 macros.m4 words"),
    Workload("readelf", "readelf -aW /usr/bin/bash /usr/bin/perl"),
    Workload("busybox-bc", "busybox bc -lq digits.bc", has_tables=False),
    Workload("python3-child", "python3 -c " + quote(
        f"import os\nif os.fork():\n    os.wait()\n    os._exit(0){PYTHON}"), Kind.FORK),
    Workload("postgres",
             f"setpriv --reuid=postgres --regid=postgres --clear-groups {POSTGRES}/postgres "
             "-D /var/lib/postgresql/17/main -k /tmp --hba_file=/tmp/inputs/hba.conf "
             "--config_file=/dev/null --ident_file=/dev/null --fsync=off --jit=off "
             "--autovacuum=off --log_min_messages=fatal", Kind.SERVER,
             ready=f"{PSQL} 'select 1'",
             client=f"{PSQL} {quote(f'begin; {SQL}; rollback')}"),
    Workload("go-fix", f"{GO_TOOLS}/fix -go=go1.24 -diff {GO_SOURCE}", Kind.SCRIPT,
             runtime="go"),
    Workload("node-3", f"node -e {quote(NODE_HELD_OUT)}", Kind.SCRIPT, runtime="node"),
    _endless("java", 3, "java Maze", JAVA_WARM_UP),
    _endless("java-fp", 3, f"java {FRAME_POINTER} Maze", JAVA_WARM_UP),
    _endless("java-virtual", 3, "java Maze virtual", JAVA_WARM_UP),
    _endless("luajit", 5, "luajit roads.lua"),
    _endless("pypy", 2, "pypy3 elevators.py", 600_000_000),
    _endless("sbcl", 4, "sbcl --script trains.lisp", 200_000_000),
    _endless("ocaml", 2, "./graph"),
    _endless("erlang", 2, f"{ERL} ledger main", 1_200_000_000),
    _endless("boost", 2, "./walker"),
)

LIBRARIES = "root/usr/lib/x86_64-linux-gnu"
FREE_PASCAL = f"{LIBRARIES}/fpc/3.2.2"
FORTH = """: fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ;
    : rounds 300 0 do 18 fib 0 <# #s #> type loop ; rounds bye"""
PROLOG = """(between(1, 120, _), findall(Y-X, (between(1, 300, X), Y is X * 7919 mod 101), L),
    keysort(L, S), reverse(S, R), write_to_atom(_, R), fail ; halt)"""


def _unpacked(name: str, package: str, command: str, kind: Kind = Kind.RUNTIME) -> Workload:
    return Workload(name, f"env LD_LIBRARY_PATH={LIBRARIES} {command}", kind, runtime="unseen",
                    packages=(package,))


# Runtimes and compilers that the unwinder was not written for.
UNSEEN = (
    _unpacked("spidermonkey", "libmozjs-128-dev", f"{LIBRARIES}/mozjs-128/js128 orbits.js"),
    _unpacked("guile", "guile-3.0", "GUILE_SYSTEM_PATH=root/usr/share/guile/3.0 "
              f"GUILE_SYSTEM_COMPILED_PATH={LIBRARIES}/guile/3.0/ccache "
              "root/usr/bin/guile-3.0 --no-auto-compile -s anagrams.scm"),
    _unpacked("tcc", "tcc", f"root/usr/bin/tcc -B{LIBRARIES}/tcc -run puzzle.c"),
    _unpacked("free-pascal", "fp-compiler-3.2.2", f"{FREE_PASCAL}/ppcx64 -n -s -O2 "
              f"-Fu{FREE_PASCAL}/units/x86_64-linux/rtl source.pas", Kind.SCRIPT),
    _unpacked("polyml", "polyml", "root/usr/bin/poly --script primes.sml"),
    _unpacked("zpaq", "zpaq", "root/usr/bin/zpaq a '' source.pas items.json -m4 -t1", Kind.SCRIPT),
    _unpacked("gforth", "gforth", f"root/usr/bin/gforth-fast -p {LIBRARIES}/gforth/0.7.3 "
              f"-e {quote(FORTH)}", Kind.SCRIPT),
    _unpacked("mksh-static", "mksh", f"root/usr/lib/klibc/bin/mksh -c {quote(ASH)}", Kind.SCRIPT),
    _unpacked("gprolog", "gprolog", f"root/usr/lib/gprolog/bin/gprolog --init-goal {quote(PROLOG)}",
              Kind.SCRIPT),
    Workload("shellcheck", "shellcheck -S error -s sh script.sh", Kind.SCRIPT, runtime="unseen"),
)

HALVES = {"tuning": TUNING, "held-out": HELD_OUT, "unseen": UNSEEN}
BY_NAME = {workload.name: workload for half in HALVES.values() for workload in half}
