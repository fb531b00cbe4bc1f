//! `go test`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use etio_runs::Runs;

use super::{calls, failure, lines, outcomes, test};
use crate::divergence::in_brief;
use crate::project::{Project, Ran, WORKSPACE, assert_blames, files, only_cause, script};

const GO_TEST: [&str; 3] = ["go", "test", "./..."];
const TABLE_FAILURE: &str = "Assertion at check:20: got zero, want none";

/// The directory of `go`, which is installed if need be.
pub(super) fn programs() -> PathBuf {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    script("go", &["1.26"]).into()
}

fn kitchen() -> Project {
    let project = Project { bin: programs(), ..Project::on("3.12") };
    let fixtures = Path::new(WORKSPACE).join("crates/etio/tests/etio/fixtures/go");
    for (path, content) in files(&fixtures) {
        project.write(path.strip_prefix(&fixtures).unwrap(), content);
    }
    project.git(&["init", "-qb", "main"]);
    project.commit("Open");
    project
}

fn example() -> Project {
    Project { bin: programs(), ..Project::of_example("wrap") }
}

fn failing(runs: &Runs) -> Vec<&str> {
    runs.failing().map(|test| &*test.id).collect()
}

#[test]
fn each_kind_of_test_has_its_outcome_lines_and_calls() {
    let runs = kitchen().record(&[], &["go", "test", "-short", "./..."]).0;
    let expected = [
        "ExampleFib Failed",
        "ExampleSign Passed",
        "FuzzSign/seed#0 Passed",
        "TestAllocations Passed",
        "TestChild Passed",
        "TestEmbeddedSource Passed",
        "TestGenerics Passed",
        "TestLong Skipped",
        "TestOwnRunner Passed",
        "TestRecursion Passed",
        "TestTable/below_zero Passed",
        "TestTable/one Passed",
        "TestTable/zero Failed",
        "accidents::TestAccident/inner Passed",
        "accidents::TestAfter Passed",
        "accidents::TestBefore Passed",
        "stove::TestOtherPackage Passed",
    ];
    assert_eq!(outcomes(&runs), expected);
    assert_eq!(failure(&runs, "TestTable/zero"), TABLE_FAILURE);
    assert_eq!(failure(&runs, "ExampleFib"), "Assertion at : got:\n2\nwant:\n3");
    assert_eq!(calls(&runs, "TestRecursion"), ["Fib 177", "TestRecursion 1"]);
    assert_eq!(calls(&runs, "TestGenerics"), ["Push 2", "TestGenerics 1"]);
    assert!(calls(&runs, "TestChild").contains(&"Fib 1".to_owned()));
    assert_eq!(lines(&runs, "TestTable/zero", "Sign"), [22, 23, 25, 26]);
    assert_eq!(lines(&runs, "stove::TestOtherPackage", "Sign"), [22, 23, 24]);

    let subtest = test(&runs, "TestTable/zero");
    let definition = subtest.definition.unwrap();
    assert_eq!(runs.file(definition.file).path, "kitchen_test.go");
    assert_eq!((definition.first, definition.last), (28, 40));
    let shared = runs.traces(subtest).skip(1).flat_map(|trace| &trace.calls);
    let shared = Vec::from_iter(shared.map(|call| &*runs.function(call.function).name));
    assert!(shared.contains(&"Price") && shared.contains(&"Fib"), "{shared:?}");
    assert!(!shared.contains(&"load"), "{shared:?}");
    assert!(runs.versions["go"].starts_with("go1.26"));
}

#[test]
fn a_crash_or_hang_is_attributed_to_the_test_or_the_step_that_it_happens_in() {
    let project = kitchen();
    let inner = "accidents::TestAccident/inner";
    for (accident, id, expected) in [
        ("panic", inner, "panic at Happen:21: runtime error: index out of range [1] with length 0"),
        ("goroutine", inner, "panic at Happen:24: runtime error: index out of range [2]"),
        ("exit", inner, "Crash at Happen:28: the process ended with exit status 1\nno gas"),
        ("overflow", inner, "fatal error at Happen:"),
        ("hang", inner, "Timeout at Happen:33: still running after 2 s"),
        ("init", "accidents::(start)", "panic at init:13: too early"),
        ("leak", "accidents::(exit)", "exit status 1 at TestMain:15: error: a pan was left on"),
    ] {
        let variable = format!("ACCIDENT={accident}");
        let limit = if accident == "hang" { "--timeout=2" } else { "--timeout=100" };
        let runs = project.record(&[limit], &["env", &variable, "go", "test", "./accidents"]).0;
        assert_eq!(failing(&runs), [id], "{accident}");
        assert!(failure(&runs, id).starts_with(expected), "{}", failure(&runs, id));
        if accident == "panic" {
            assert_eq!(lines(&runs, id, "Happen").iter().filter(|&&line| line == 22).count(), 0);
        }
    }
}

#[test]
fn a_complaint_of_vet_or_the_compiler_is_a_failure_at_its_own_line() {
    let project = kitchen();
    for (body, complaint) in [("fmt.Printf(\"%d\")", "Printf format %d"), ("fmt.(", "expected")] {
        let text = format!("package stove\nimport \"fmt\"\nfunc Light() {{\n{body} }}\n");
        let runs = project.write("stove/stove.go", text).record(&[], &["go", "test", "./stove"]).0;
        let told = failure(&runs, "stove::(build)");
        assert!(told.contains(": stove/stove.go:4:") && told.contains(complaint), "{told}");
        assert_eq!(test(&runs, "stove::(build)").trace.lines[0].line, 4);
    }
}

#[test]
fn the_users_own_flags_keep_their_effect() {
    let project = kitchen();
    let cover = "go test -coverpkg=. -coverprofile=$1 -run 'Table|Recursion' . || true";
    project.write("cover.sh", cover).sh("sh cover.sh plain.out");
    let runs = project.record(&[], &["sh", "cover.sh", "probed.out"]).0;
    assert_eq!(project.read("probed.out"), project.read("plain.out"));
    assert_eq!(lines(&runs, "TestTable/zero", "Sign"), [22, 23, 25, 26]);

    project.write("other.txt", project.read("kitchen.go").replace("\"zero\"", "\"none\""));
    project.write("overlay.json", r#"{"Replace": {"kitchen.go": "other.txt"}}"#);
    let script = "go build -o built ./accidents; cd stove
        GOFLAGS='-tags=cold -json' go test -C .. -overlay overlay.json -count 2 ./... -run Table/^zero";
    let runs = project.record(&[], &["sh", "-ec", script]).0;
    assert_eq!(outcomes(&runs), ["TestTable/zero Passed"]);
    assert!(
        !String::from_utf8_lossy(&files(&project.root)[&project.root.join("built")])
            .contains("_etio")
    );

    let retry = "ACCIDENT=panic go test ./accidents || go test ./accidents";
    assert_eq!(failing(&project.record(&[], &["sh", "-c", retry]).0), [""; 0]);
}

#[test]
fn the_go_example_is_solved_without_the_rows_that_came_later() {
    let project = example();
    let cause = only_cause(&mut project.why_command(&[], &GO_TEST));
    project.assert_example_is_solved(&cause, "TestLines/accents", "width", "wrap.go:24");
    assert_eq!(in_brief(&cause), "wrap.go:25 return len(text): line 27 -> line 25");
    assert!(cause["notes"].to_string().contains("only this test's function"), "{cause:#}");
}

#[test]
fn a_panic_the_test_after_it_and_a_broken_build_each_have_their_culprit() {
    let project = example();
    project.sh("git rm -q *.go");
    let code = |body: &str| format!("package p\n\nfunc One() int {{\n\t{body}\n}}\n");
    let test = |name: &str| {
        format!("func Test{name}(t *testing.T) {{\n\tif {name}() != 1 {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    let tests = format!("package p\n\nimport \"testing\"\n\n{}", test("One"));
    project.write("a/one.go", code("return 1")).write("b/one.go", code("return 1"));
    project.write("a/two.go", code("return 1").replace("One", "Two"));
    project.write("a/p_test.go", tests.clone() + &test("Two")).write("b/p_test.go", tests);
    project.commit("Count");
    let wrong = project.replace("a/two.go", "return 1", "return 2").commit("Count further");
    let panics = project.write("a/one.go", code("panic(\"no\")")).commit("Refuse");
    let broken = project.write("b/one.go", code("return \"1\"")).commit("Spell");

    let answer = Ran::of(&mut project.why_command(&[], &GO_TEST)).json();
    let causes = answer["failures"].as_array().unwrap();
    for (id, commit) in [("a::TestTwo", wrong), ("a::TestOne", panics), ("b::(build)", broken)] {
        let cause = causes.iter().find(|cause| cause["tests"] == serde_json::json!([id]));
        assert_blames(cause.unwrap_or_else(|| panic!("no {id} in {answer:#}")), &commit);
    }
}

#[test]
fn backported_tests_keep_their_go_version_under_an_older_module() {
    let project = example();
    project.sh("git rm -q indent_test.go wrap_test.go; git commit -qm 'Begin the tests anew'");
    let culprit = project.git(&["rev-parse", "HEAD~3"]);
    project.replace("go.mod", "go 1.19", "go 1.22").commit("Ask for Go 1.22");
    // With one variable for the whole loop, both subtests would take the last word.
    let test = r#"//go:build !cold

        package wrap
        import "testing"
        func TestWidth(t *testing.T) {
            for _, word := range []string{"été", "sun"} {
                t.Run(word, func(t *testing.T) {
                    t.Parallel()
                    if width(word) != 3 { t.Fail() }
                })
            }
        }"#;
    project.write("width_test.go", test).commit("Test the width");
    assert_blames(&only_cause(&mut project.why_command(&[], &GO_TEST)), &culprit);
}

#[test]
fn a_report_says_which_tests_to_record() {
    let project = kitchen();
    let case = |name: &str, inner: &str| {
        format!(r#"<testcase classname="example.com/kitchen" name="{name}">{inner}</testcase>"#)
    };
    let cases = [case("TestTable/zero", "<failure/>"), case("TestRecursion", "")].concat();
    project.write("../report.xml", format!("<testsuite>{cases}</testsuite>"));
    let go = programs().join("go");
    let command = [go.to_str().unwrap(), "test", "./..."];
    let runs = project.record(&["--junit=../report.xml"], &command).0;
    assert_eq!(outcomes(&runs), ["TestRecursion Passed", "TestTable/zero Failed"]);

    let script = "go test -coverprofile=c.out ./stove; test -s c.out; go test .";
    let again = project.record(&["--junit=../report.xml"], &["sh", "-ec", script]).0;
    assert_eq!(outcomes(&again), outcomes(&runs));
}

#[test]
fn the_probe_passes_its_own_tests() {
    let probe = Path::new(WORKSPACE).join("crates/etio-record/src/runtimes/go/probe");
    let project = Project { bin: programs(), ..Project::on("3.12") };
    Ran::of(project.command("go").arg("test").current_dir(probe)).succeeded();
}

#[test]
fn a_header_outside_the_package_is_each_revisions_own() {
    let project = Project { bin: programs(), ..Project::on("3.12") };
    let code = "package m\n// #include \"include/limit.h\"\nimport \"C\"\nfunc Limit() int { return C.LIMIT }\n";
    let test = "package m\nimport \"testing\"\nfunc TestLimit(t *testing.T) { if Limit() != 9 { t.Fail() } }\n";
    project.git(&["init", "-q"]);
    project.write("go.mod", "module m\n").write("m.go", code).write("m_test.go", test);
    project.write("include/limit.h", "#define LIMIT 9\n").commit("Open");
    let culprit = project.replace("include/limit.h", "9", "8").commit("Lower the limit");
    let mut why = project.why_command(&[], &GO_TEST);
    assert_blames(&only_cause(why.env("CC", "gcc").env("CGO_ENABLED", "1")), &culprit);
}
