//! Files that the real tools write.

use std::fs::File;
use std::process::Command;

use etio_runs::Runs;

use super::{calls, lines, outcomes};
use crate::project::{GOOD, Project, Ran, WORKSPACE};

const CART: &str = "\
def price(item):
    if item == 'pear':
        return 0
    return 2

def total(items):
    return sum(map(price, items))
";

#[track_caller]
fn import(project: &Project, words: &[&str]) -> Runs {
    project.etio(&[&["import", "-o", "../runs"], words].concat()).succeeded();
    etio_runs::read(File::open(project.root.join("../runs")).unwrap()).unwrap().runs
}

fn top_suspect(project: &Project) -> String {
    let top = &project.etio(&["locate", "../runs", "--format=json"]).json()["suspects"][0];
    format!("{} {}:{} rank {}", top["function"], top["file"], top["line"], top["rank"])
        .replace('"', "")
}

fn tracers() -> String {
    Ran::of(&mut Command::new(format!("{WORKSPACE}/scripts/tracers-env")))
        .succeeded()
        .trim()
        .to_owned()
}

#[test]
fn lcov_from_gcov_takes_its_outcomes_from_ctest() {
    let project = Project::of_example("ring");
    project.shell(
        "cmake -B build -DCMAKE_C_FLAGS='--coverage -DNDEBUG'; cmake --build build
         for test in keeps_order overflows; do
             lcov -q -z -d build; build/$test; lcov -q -c -d build -t $test >>all.info
         done
         cmake -B build -DCMAKE_C_FLAGS=; cmake --build build
         ctest --test-dir build --output-junit ../junit.xml || true",
    );
    let runs = import(&project, &["all.info", "junit.xml"]);
    assert_eq!(outcomes(&runs), ["keeps_order Passed", "overflows Failed"]);
    assert!(calls(&runs, "overflows").contains(&"ring_push 6".to_owned()));
    assert_eq!(top_suspect(&project), "ring_push src/ring.c:16 rank 1");
}

#[test]
fn lcov_from_coverage_py_takes_its_outcomes_from_pytest() {
    let project = Project::on("3.12");
    project.write("cart.py", CART).write(
        "test_cart.py",
        "import cart\ndef test_apple(): assert cart.total(['apple']) == 2\ndef test_pear(): assert cart.total(['pear'])",
    );
    project.shell(
        "for test in test_apple test_pear; do
             coverage run -m pytest -q -k $test --junitxml out/$test.xml || true; coverage lcov -o out/$test/lcov.info
         done
         gzip out/*/lcov.info",
    );
    assert_eq!(
        outcomes(&import(&project, &["out"])),
        ["test_cart.test_apple Passed", "test_cart.test_pear Failed"]
    );
    assert_eq!(top_suspect(&project), "price cart.py:3 rank 1");
}

#[test]
fn callgrind_gives_calls_and_lines_without_the_libraries() {
    let project = Project::of_fixtures("c");
    project.shell(
        "cc -g kitchen.c library.c -o kitchen
         valgrind -q --tool=callgrind --callgrind-out-file=recursion.out ./kitchen recursion
         valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes --callgrind-out-file=callback.out ./kitchen callback",
    );
    let runs = import(&project, &["--pass", "recursion.out", "--fail", "callback.out"]);
    let recursion =
        ["main 1", "main>fib 1", "main>fib>fib 176", "main>length 1", "main>length>length 4"];
    assert_eq!(calls(&runs, "recursion"), recursion);
    assert_eq!(calls(&runs, "callback"), ["main 1", "main~compare 1"]);
    assert_eq!(lines(&runs, "recursion", "fib"), [1, 2, 3, 4, 5]);
}

#[test]
fn chrome_traces_nest_by_time() {
    let project = Project::on("3.12");
    project.write("cart.py", CART).write("shop.py", "import cart\ncart.total(['apple'] * 3)");
    project.shell(&format!("{}/bin/viztracer --quiet -o three.json shop.py", tracers()));
    project.write("died.json", r#"[{"ph": "B", "name": "a", "ts": "1"}, {"ph": "B", "name": "b", "ts": 2}, {"ph": "E", "ts": 3}, {"ph": "X", "name": "b", "ts": 3, "dur": 1},"#);
    let runs = import(&project, &["--pass", "three.json", "--fail", "died.json"]);
    assert_eq!(calls(&runs, "died"), ["a 1", "a>b 2"]);
    assert!(
        calls(&runs, "three").iter().any(|it| it.ends_with("price 3") && it.contains("total")),
        "{:?}",
        calls(&runs, "three")
    );
}

#[test]
fn spans_read_the_same_from_otlp_and_from_the_console() {
    let project = Project::of_fixtures("spans");
    project.shell(&format!("{}/bin/python shop.py", tracers()));
    for file in ["otlp.json", "console.json"] {
        let runs = import(&project, &[file]);
        assert_eq!(
            outcomes(&runs),
            ["checkout (2) Passed", "checkout Passed", "test_refund Failed"]
        );
        assert_eq!(calls(&runs, "test_refund"), ["refund 1", "refund> query 2"]);
        assert_eq!(top_suspect(&project), "refund shop.py:7 rank 1");
    }
}

#[test]
fn a_bad_file_is_named_and_the_others_are_kept() {
    let project = Project::on("3.12");
    let good = "TN:a\nSF:/elsewhere/cart.py\nFNL:0,1,2\nFNA:0,4,total\nDA:2,4\nend_of_record\n";
    project
        .write("cart.py", GOOD)
        .write("a.info", good)
        .write("cut.info", &good[..60])
        .write("notes.txt", "Hello");
    let import = |words: &[&str]| project.etio(&[&["import", "-o", "../runs"], words].concat());
    import(&["a.info"]).says(1, "no run has an outcome, not even `a`");
    import(&["--fail", "notes.txt"]).says(1, "notes.txt: it is not in a known format");
    import(&["--fail", "gone"]).says(1, "cannot read gone");
    import(&["--fail", "a.info", "cut.info"]).says(3, "cut.info: ");
    assert_eq!(top_suspect(&project), "total cart.py:2 rank 1");
}
