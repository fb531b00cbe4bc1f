//! Mutants of suspect lines. The sample wrongly takes a discount, and several mutations of its
//! loop make it endless.

use serde_json::Value;

use super::jvm::{CORE, FIVE, FOUR};
use crate::project::{PYTEST, Project, Ran, UNITTEST, python, script};

const PYTHON: &str = "\
def total(prices):
    at = result = 0
    while at < len(prices):
        result += discounted(prices[at])
        at += 1
    return result

def discounted(price):
    price -= price // 3
    return price
";
const JAVA: &str = "class Cart {
    static int total(int... prices) {
        int result = 0;
        for (int at = 0; at < prices.length; at++) result += discounted(prices[at]);
        return result;
    }
    static int discounted(int price) {
        price -= price / 3;
        return price;
    }
}";

#[track_caller]
fn assert_has_fixing_mutant(project: &Project, runner: &[&str], function: &str, words: &str) {
    let locate = |options: &[&str]| {
        let found =
            project.etio(&[&["locate", "--format=json"], options, &["--"], runner].concat());
        let suspects = found.json()["suspects"].as_array().unwrap().clone();
        suspects.into_iter().find(|suspect| suspect["function"] == function).unwrap()
    };
    let reason = |suspect: &Value| suspect["evidence"][0].clone();
    let suspect = locate(&[]);
    assert_eq!(reason(&suspect)["kind"], "confirmed", "{suspect:#}");
    assert!(reason(&suspect)["text"].as_str().unwrap().contains(words), "{suspect:#}");
    let untried = locate(&["--experiments=0"]);
    assert_eq!(reason(&untried)["kind"], "spectrum");
    assert!(suspect["score"].as_f64() >= untried["score"].as_f64());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_mutant_that_fixes_a_python_test_is_evidence_against_its_function() {
    for (version, runner) in [("3.8", PYTEST), ("3.11", UNITTEST), ("3.14", PYTEST)] {
        let project = Project { bin: python(version), ..Project::shop() };
        project.replace("tests/test_cart.py", "total([]), 0", "total([1]), 1");
        project.write("shop/cart.py", PYTHON).commit("Discount");
        assert_has_fixing_mutant(&project, &runner, "discounted", "breaks none of 1 passing test");
    }
}

#[test]
fn junit_4_and_5_get_evidence_from_mutants_too() {
    let five = FIVE.map(|jar| format!("/usr/share/java/{jar}.jar")).join(":");
    let console = ["org.junit.platform.console.ConsoleLauncher", "-c", "CartTest"];
    for (jdk, jars, test, runner) in [
        ("8", FOUR, "org.junit.Test", &[CORE, "CartTest"][..]),
        ("25", &five, "org.junit.jupiter.api.Test", &console),
    ] {
        let (project, home) = (Project::shop(), script("jdk", &[jdk]));
        let tests = format!(
            "public class CartTest {{
                @{test} public void one() {{ assert Cart.total(1) == 1; }}
                @{test} public void three() {{ assert Cart.total(1, 2, 3) == 6; }}
            }}"
        );
        project.write("Cart.java", JAVA).write("CartTest.java", tests);
        project.write(".gitignore", "out").commit("Discount");
        project.shell(&format!("mkdir out; {home}/bin/javac -cp {jars} -d out *.java"));
        let (java, path) = (format!("{home}/bin/java"), format!("{jars}:out"));
        let runner = [&[&java, "-ea", "-cp", &path], runner].concat();
        assert_has_fixing_mutant(
            &project,
            &runner,
            "Cart.discounted",
            "breaks none of 1 passing test",
        );
    }
}

#[test]
fn a_mutant_cannot_touch_the_users_files() {
    let project = Project::shop();
    let tidy = "import os, shutil\ndef total(prices):\n    \
                directory = os.path.join(os.environ['KEEP'], 'cache')\n    \
                shutil.rmtree(directory, ignore_errors=True)\n    return sum(prices[:2])\n";
    project.write("shop/cart.py", tidy).write("../keep/file", "kept").commit("Tidy");
    let mut record = project.etio_command(&["record", "-o../runs", "--experiments=9", "--"]);
    Ran::of(record.args(UNITTEST).env("KEEP", project.home.path().join("keep"))).succeeded();
    let runs = etio_runs::read(std::fs::File::open(project.root.join("../runs")).unwrap());
    let tried = runs.unwrap().runs.mutants;
    assert!(tried.iter().any(|it| it.change.contains("using `os.environ['KEEP']`")), "{tried:?}");
    assert_eq!(project.read("../keep/file"), "kept");
}

#[test]
fn a_test_that_passes_by_chance_credits_no_mutant() {
    let project = Project::shop();
    let count = "def total(prices):\n    unused = 1\n    with open('count', 'a') as file:\n        \
                 file.write('x' * len(prices))\n        return sum(prices) * (file.tell() == 6)\n";
    project.write("shop/cart.py", count).commit("Count");
    assert_eq!(project.record(&["--experiments=9"], &UNITTEST).0.mutants, []);
}
