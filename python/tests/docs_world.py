"""The small projects in which the manual's commands run, with the files and names that they use."""

import json
import subprocess

from helpers import ROOT, commit, git, make_shop

# Fewer runs of the tests, since only the commands are on trial here.
QUICK = "[record]\nexperiments = 0\n[why]\nreruns = 0\n"
GUARD = """<pattern name="add-guard">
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
int main(int count, char **words) {
    char line[99];
    state.out = stdout;
    fgets(line, sizeof line, fopen(words[1], "r"));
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


def _open(directory, files):
    git(directory, "init", "-qb", "main")
    write(directory, {".git/info/exclude": "__pycache__\ntarget\n*.runs\n*.json\n*.html\n"})
    _commit(directory, "Open", {"etio.toml": QUICK, **files})


def _sh(directory, script):
    subprocess.run(["bash", "-ec", script], cwd=directory, check=True)


def _lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def _test(module, **checks):
    head = f"import unittest\nfrom {module} import *\nclass Test(unittest.TestCase):\n"
    return head + "".join(
        f"    def test_{k}(self):\n        assert {v}\n" for k, v in checks.items()
    )


def _python(directory):
    """Its last commit fixes a bug, and brings a test."""
    bill = "def total(prices):\n{}    return sum(prices{})\n".format
    reader = "def read{0}(text):\n    return text.{1}\n".format
    project = 'requires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    _open(
        directory,
        {
            "pyproject.toml": f"[build-system]\n{project}",
            "backend.py": BACKEND,
            "bill.py": bill("", ""),
            "login.py": "def clean(name):\n    return name.strip()\n"
            "def login(name):\n    return clean(name).lower()\n",
            **{f"src/parser/read{n}.py": reader(n, "split(';')") for n in range(3)},
            "tests/__init__.py": "",
            "tests/test_bill.py": _test("bill", one="total([1]) == 1"),
            "tests/test_login.py": _test(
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
    tests = _test("bill", one="total([1]) == 1", three="total([1, 2, 3]) == 6")
    guard = "    if prices is None:\n        return 0\n"
    _commit(
        directory, "Fix the total (#412)", {"bill.py": bill(guard, ""), "tests/test_bill.py": tests}
    )
    # Tags stand in for the manual's commit ids.
    for tag in ["v2.0", "v2.1", "3f2a91c", "4f2a9c1"]:
        git(directory, "tag", tag)


def failing(directory):
    _python(directory)
    login = (directory / "login.py").read_text()
    _commit(directory, "Keep the case", {"login.py": login.replace(".lower()", "")})
    bugs = [{"runs": "tests.runs", "faults": ["login.py:4"], "project": it} for it in "ab"]
    write(directory, {"bugs.jsonl": _lines(*bugs)})


def fixed(directory):
    _python(directory)
    fix = git(directory, "rev-parse", "HEAD")
    git(directory, "clone", "-q", "--bare", ".", "repos/our/shop")
    write(
        directory,
        {
            ".git/info/exclude": "*\n",
            "src/parser/read0.py": "def read0(text):\n    return text.rsplit(',')\n",
            "old.py": git(directory, "show", "HEAD~:bill.py"),
            "new.py": git(directory, "show", "HEAD:bill.py"),
            "guard.xml": GUARD,
            "fixes.csv": f"fix\n{fix}\n",
            "fixes.json": json.dumps([{"repo_name": "our/shop", "fix_commit_hash": fix}]),
            "conf/rszz.yml": "szz_name: r\n",
        },
    )


def _pom(name, *needs, rest=""):
    place = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    listed = "".join(f"<dependency>{place(*need)}</dependency>" for need in needs)
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{place('shop', name, '1-SNAPSHOT')}"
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
    public static void main(String[] words) {{ System.out.println(new Cart()); }}
}}
""".format
SOUND, FAULTY = CART("return price;"), CART("return price / 2;")
CART_TEST = """package shop;
public class CartTest {
    @org.junit.Test public void adds() { org.junit.Assert.assertEquals(4, Cart.total(4)); }
}
"""
SOURCE, TEST = "src/main/java/shop/Cart.java", "src/test/java/shop/CartTest.java"


def modules(directory):
    both = "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    poms = {
        "pom.xml": _pom("shop", rest=both),
        "core/pom.xml": _pom("core"),
        "app/pom.xml": _pom("app", ("shop", "core", "1-SNAPSHOT"), JUNIT),
    }
    _open(directory, {**OFFLINE, **poms, f"core/{SOURCE}": SOUND, f"app/{TEST}": CART_TEST})
    _commit(directory, "Halve", {f"core/{SOURCE}": FAULTY})
    _sh(directory, "mvn -q -pl core install")


def compiled(directory):
    _open(directory, {**OFFLINE, "pom.xml": _pom("shop", JUNIT), SOURCE: SOUND, TEST: CART_TEST})
    _commit(directory, "Halve", {SOURCE: FAULTY})
    _commit(directory, "Fix the total", {SOURCE: SOUND})
    _sh(
        directory,
        f"""mkdir lib; cp /usr/share/java/junit4.jar lib
        javac -J-XX:TieredStopAtLevel=1 -d target/classes {SOURCE}
        javac -J-XX:TieredStopAtLevel=1 -d target/test-classes -cp 'target/classes:lib/*' {TEST}
        jar cfe app.jar shop.Cart -C target/classes .""",
    )


def pairs(directory):
    old, new = "class A { int f() { a(); } }", "class A { int f() { a(); if (b) return 0; } }"
    mapping = {"info": "ExpressionStatement[20-24]:ExpressionStatement[20-24]"}
    write(
        directory,
        {
            "pairs/before/1/A.java": old,
            "pairs/after/1/A.java": new,
            "oracle/1/A/GOD.json": json.dumps({"intraFileMappings": {"mappings": [mapping]}}),
            "labels.json": json.dumps({"bugs": {"1": ["condBlockRetAdd"]}}),
            "guard.xml": GUARD,
        },
    )
    (directory / "repo").mkdir()
    _open(directory / "repo", {"A.java": old})
    _commit(directory / "repo", "Guard", {"A.java": new})


def ring(directory):
    directory.rmdir()
    subprocess.run([ROOT / "examples/create", "ring", directory], check=True)
    write(directory, {"etio.toml": QUICK})


def make(directory):
    rule = "run-tests: tests.c most.c\n\t$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^\n"
    most = "int most(void) {{\n    return {};\n}}\n".format
    test = "int most(void);\nint main(void) { return most() != 9; }\n"
    _open(
        directory,
        {".gitignore": "run-tests\n", "Makefile": rule, "most.c": most(9), "tests.c": test},
    )
    _commit(directory, "Lower", {"most.c": most(2)})


def native(directory):
    inputs = {"small.txt": "1", "other.txt": "22", "large.txt": "3" * 40}
    cases = [{"name": name, "command": ["./calc", name]} for name in inputs]
    numbers = {"a": "2 1\n", "b": "200 1\n", "b.sorted": "1 200\n"}
    write(
        directory,
        {"calc.c": CALC, "sort.c": SORT, "cases.jsonl": _lines(*cases)} | inputs | numbers,
    )
    _sh(directory, "cc -g -w -o calc calc.c; cc -g -w -o sort sort.c")


def records(directory):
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
