"""The small projects in which the manual's commands run, with the files and names that they use."""

import json
import subprocess

from helpers import ROOT, commit, git, make_shop

# These settings save test runs. The point is that the commands work, not how well etio ranks.
QUICK_SETTINGS = "[record]\nexperiments = 0\n[why]\nreruns = 0\n"
GUARD_PATTERN = """<pattern name="add-guard">
  <entity id="1" type="Return"><parent parentId="2" distance="2"/></entity>
  <entity id="2" type="If"/>
  <action entityId="1" type="INS"/>
  <action entityId="2" type="INS"/>
</pattern>
"""
# A build back end that needs nothing from a registry.
BACKEND = """import os, zipfile
def build_editable(directory, *_, **__):
    name = "shop-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        wheel.writestr("shop.pth", os.getcwd())
        about = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1"
        wheel.writestr("shop-1.dist-info/METADATA", about)
        wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("shop-1.dist-info/RECORD", "")
    return name
"""
CALC = """#include <stdio.h>
#include <string.h>
struct { char word[8]; FILE *out; } state;
int main(int argc, char **argv) {
    char line[99];
    state.out = stdout;
    fgets(line, sizeof line, fopen(argv[1], "r"));
    strcpy(state.word, line);
    fputs("read\\n", state.out);
    return 0;
}
"""
SORT = """#include <stdio.h>
int main(void) {
    int a, b;
    scanf("%d %d", &a, &b);
    int low = a < b ? a : b, high = a < b ? b : a;
    if (high > 99)
        high = 99;
    printf("%d %d\\n", low, high);
    return 0;
}
"""


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def _commit(directory, message, files):
    write(directory, files)
    return commit(directory, message, {})


def _init_repository(directory, files):
    git(directory, "init", "-qb", "main")
    write(
        directory,
        {".git/info/exclude": "__pycache__\ntarget\n*.runs\n*.json\n*.html\nreport.xml\n"},
    )
    _commit(directory, "Open", {"etio.toml": QUICK_SETTINGS, **files})


def _sh(directory, script):
    subprocess.run(["bash", "-ec", script], cwd=directory, check=True)


def _json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def _test_module(module, **checks):
    head = f"import unittest\nfrom {module} import *\nclass Test(unittest.TestCase):\n"
    return head + "".join(
        f"    def test_{name}(self):\n        assert {check}\n" for name, check in checks.items()
    )


def _python_project(directory):
    """Creates a history whose last commit fixes a bug and adds a test for it."""
    bill = "def total(prices):\n{}    return sum(prices{})\n".format
    reader = "def read{0}(text):\n    return text.{1}\n".format
    build_system = 'requires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    _init_repository(
        directory,
        {
            "pyproject.toml": f"[build-system]\n{build_system}",
            "backend.py": BACKEND,
            "bill.py": bill("", ""),
            "login.py": "def clean(name):\n    return name.strip()\n"
            "def login(name):\n    return clean(name).lower()\n",
            **{f"src/parser/read{n}.py": reader(n, "split(';')") for n in range(3)},
            "tests/__init__.py": "",
            "tests/test_bill.py": _test_module("bill", one="total([1]) == 1"),
            "tests/test_login.py": _test_module(
                "login", login="login('Al') == 'al'", plain="login('al') == 'al'"
            ),
        },
    )
    git(directory, "tag", "v1.0")
    for n in range(3):
        _commit(
            directory, "Split from the right", {f"src/parser/read{n}.py": reader(n, "rsplit('t')")}
        )
    _commit(directory, "Speed up (#7)", {"bill.py": bill("", "[:2]")})
    tests = _test_module("bill", one="total([1]) == 1", three="total([1, 2, 3]) == 6")
    guard = "    if prices is None:\n        return 0\n"
    _commit(
        directory, "Fix the total (#412)", {"bill.py": bill(guard, ""), "tests/test_bill.py": tests}
    )
    # The manual uses these names for commits. Tags make even the made-up ids resolve.
    for tag in ["v2.0", "v2.1", "3f2a91c", "4f2a9c1"]:
        git(directory, "tag", tag)


def python_regression(directory):
    """A Python project whose last commit breaks `test_login`."""
    _python_project(directory)
    login = (directory / "login.py").read_text()
    _commit(directory, "Keep the case", {"login.py": login.replace(".lower()", "")})
    bugs = [{"runs": "tests.runs", "faults": ["login.py:4"], "project": it} for it in "ab"]
    write(directory, {"bugs.jsonl": _json_lines(*bugs)})


def python_fix(directory):
    """A Python project whose last commit is a fix, with input files for `origin` and `diff`."""
    _python_project(directory)
    fix = git(directory, "rev-parse", "HEAD")
    git(directory, "clone", "-q", "--bare", ".", "repos/our/shop")
    write(
        directory,
        {
            ".git/info/exclude": "*\n",
            "src/parser/read0.py": "def read0(text):\n    return text.rsplit(',')\n",
            "old.py": git(directory, "show", "HEAD~:bill.py"),
            "new.py": git(directory, "show", "HEAD:bill.py"),
            "guard.xml": GUARD_PATTERN,
            "fixes.csv": f"fix\n{fix}\n",
            "fixes.json": json.dumps([{"repo_name": "our/shop", "fix_commit_hash": fix}]),
            "conf/rszz.yml": "szz_name: r\n",
        },
    )


def _pom(name, *dependencies, rest=""):
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    listed = "".join(f"<dependency>{coordinates(*it)}</dependency>" for it in dependencies)
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{coordinates('shop', name, '1-SNAPSHOT')}"
        "<properties><maven.compiler.source>8</maven.compiler.source>"
        "<maven.compiler.target>8</maven.compiler.target></properties>"
        f"<dependencies>{listed}</dependencies>{rest}</project>"
    )


JUNIT = ("junit", "junit", "4.13.2")
# Surefire can wait ten seconds for a fork to end, so the tests run in Maven's own JVM.
OFFLINE = {".mvn/maven.config": "--offline\n-DforkCount=0\n"}
CART = """package shop;
public class Cart {{
    public static int total(int price) {{
        {}
    }}
    public String toString() {{ return "" + total(1); }}
    static void unused() {{}}
    public static void main(String[] args) {{ System.out.println(new Cart()); }}
}}
""".format
CORRECT = CART("return price;")
FAULTY = CART("return price / 2;")
CART_TEST = """package shop;
public class CartTest {
    @org.junit.Test public void adds() { org.junit.Assert.assertEquals(4, Cart.total(4)); }
}
"""
SOURCE = "src/main/java/shop/Cart.java"
TEST = "src/test/java/shop/CartTest.java"


def maven_modules(directory):
    """A Maven project in which a commit to the module `core` breaks a test in `app`."""
    parent = (
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    )
    poms = {
        "pom.xml": _pom("shop", rest=parent),
        "core/pom.xml": _pom("core"),
        "app/pom.xml": _pom("app", ("shop", "core", "1-SNAPSHOT"), JUNIT),
    }
    _init_repository(
        directory, {**OFFLINE, **poms, f"core/{SOURCE}": CORRECT, f"app/{TEST}": CART_TEST}
    )
    _commit(directory, "Halve", {f"core/{SOURCE}": FAULTY})
    _sh(directory, "mvn -q -pl core install")


def java_fix(directory):
    """A Maven project whose last commit is a fix, with its classes and a jar already built."""
    _init_repository(
        directory, {**OFFLINE, "pom.xml": _pom("shop", JUNIT), SOURCE: CORRECT, TEST: CART_TEST}
    )
    _commit(directory, "Halve", {SOURCE: FAULTY})
    _commit(directory, "Fix the total", {SOURCE: CORRECT})
    _sh(
        directory,
        f"""mkdir lib; cp /usr/share/java/junit4.jar lib
        javac -J-XX:TieredStopAtLevel=1 -d target/classes {SOURCE}
        javac -J-XX:TieredStopAtLevel=1 -d target/test-classes -cp 'target/classes:lib/*' {TEST}
        jar cfe app.jar shop.Cart -C target/classes .""",
    )


def file_pairs(directory):
    """One change to a Java file, as a commit and as a pair of files, with labels to score it."""
    old = "class A { int f() { a(); } }"
    new = "class A { int f() { a(); if (b) return 0; } }"
    mapping = {"info": "ExpressionStatement[20-24]:ExpressionStatement[20-24]"}
    write(
        directory,
        {
            "pairs/before/1/A.java": old,
            "pairs/after/1/A.java": new,
            "oracle/1/A/GOD.json": json.dumps({"intraFileMappings": {"mappings": [mapping]}}),
            "labels.json": json.dumps({"bugs": {"1": ["condBlockRetAdd"]}}),
            "guard.xml": GUARD_PATTERN,
        },
    )
    (directory / "repo").mkdir()
    _init_repository(directory / "repo", {"A.java": old})
    _commit(directory / "repo", "Guard", {"A.java": new})


def cmake_regression(directory):
    """The C example, whose test fails under CTest."""
    directory.rmdir()
    subprocess.run([ROOT / "examples/create", "ring", directory], check=True)
    write(directory, {"etio.toml": QUICK_SETTINGS})


def make_regression(directory):
    """A C project with a makefile, whose last commit breaks its test program."""
    rule = "run-tests: tests.c limit.c\n\t$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^\n"
    limit = "int limit(void) {{\n    return {};\n}}\n".format
    test = "int limit(void);\nint main(void) { return limit() != 9; }\n"
    _init_repository(
        directory,
        {".gitignore": "run-tests\n", "Makefile": rule, "limit.c": limit(9), "tests.c": test},
    )
    _commit(directory, "Lower", {"limit.c": limit(2)})


def c_programs(directory):
    """A program that overflows a buffer and one that gives wrong output, for `isolate`."""
    inputs = {"small.txt": "1", "other.txt": "22", "large.txt": "3" * 40}
    cases = [{"name": name, "command": ["./calc", name]} for name in inputs]
    numbers = {"a": "2 1\n", "b": "200 1\n", "b.sorted": "1 200\n"}
    write(
        directory,
        {"calc.c": CALC, "sort.c": SORT, "cases.jsonl": _json_lines(*cases)} | inputs | numbers,
    )
    _sh(directory, "cc -g -w -o calc calc.c; cc -g -w -o sort sort.c")


def coverage_and_traces(directory):
    """Files from other tools for `import`, and graphs for `subgraphs`."""

    def trace(*names):
        slices = [{"name": it, "ts": n, "dur": 9 - 2 * n} for n, it in enumerate(names)]
        return json.dumps({"traceEvents": [it | {"ph": "X", "pid": 1, "tid": 1} for it in slices]})

    lcov = "TN:{}\nSF:bill.c\nFN:1,total\nFNDA:1,total\nDA:1,1\nDA:2,{}\nend_of_record\n".format
    cases = '<testcase name="one"/><testcase name="two"><failure message="no"/></testcase>'
    graph = "t # {}\nv 0 main\nv 1 parse\ne 0 1 call {}\n".format
    graphs = graph("a failing", 445) + graph("b passing", 2) + graph("c passing", 7)
    write(
        directory,
        {
            "bill.c": "int total(int n) {\n    return n;\n}\n",
            "coverage/one.info": lcov("one", 0),
            "coverage/two.info": lcov("two", 1),
            "junit.xml": f"<testsuite>{cases}</testsuite>",
            "good/first.json": trace("serve"),
            "slow.json": trace("serve", "retry"),
            "molecules.txt": graphs,
            "calls.txt": graphs,
        },
    )


def fleet(directory):
    make_shop(directory / "shop")
    write(directory, {"repositories.txt": "shop\n"})


def empty(directory):
    pass
