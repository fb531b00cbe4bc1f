//! Analyses that use each other's results, such as `why` with `isolate`, or `origin` with runs.

use serde_json::{Value, json};

use super::jvm::{CORE, FOUR};
use crate::project::{
    PYTEST, Project, Ran, UNITTEST, assert_blames, assert_notes, only_cause, script,
};

impl Project {
    fn in_git() -> Self {
        let project = Self::on("3.12");
        project.git(&["init", "-qb", "main"]);
        project.write(".gitignore", "build\ntarget\nCargo.lock\n");
        project
    }

    #[track_caller]
    fn first_cause_despite_a_death(&self, runner: &[&str], status: i32) -> Value {
        let ran = Ran::of(&mut self.why_command(&["--isolate", "--no-confirm"], runner));
        let answer: Value =
            serde_json::from_str(&ran.says(status, "the process died").out).unwrap();
        answer["failures"][0].clone()
    }
}

fn column(items: &Value, key: &str) -> Vec<Value> {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn commits_that_keep_the_syntax_are_passed_over() {
    let project = Project::shop();
    let culprit = project.break_cart();
    for text in [
        "def total(prices):\n    'Adds.'\n    return sum(prices[:2])\n",
        "def total(prices):\n    'Adds up.'\n    return sum(prices[:2])  # all\n\ndef idle():\n    pass\n",
        "def total(prices):\n    'Sums.'\n    return sum(prices[:2])  # each\n\ndef idle():\n    pass\n",
    ] {
        project.write("shop/cart.py", text).commit("Explain");
    }
    let first = &project.why(&["--no-confirm"])["commits"][0];
    assert!(first["commit"] == culprit && first["score"].as_f64() > Some(0.5), "{first}");
}

#[test]
fn a_commit_that_breaks_a_test_with_a_docstring_is_still_found() {
    let project = Project::shop();
    project.replace("shop/cart.py", "    return", "    'Adds.'\n    return");
    let test = "self.assertEqual(cart.total.__doc__, 'Adds.')";
    project.replace(
        "tests/test_cart.py",
        "def test_three(self):",
        &format!("def test_three(self):\n        {test}"),
    );
    project.commit("Explain");
    let culprit = project.replace("shop/cart.py", "Adds.", "Sums.").commit("Reword");
    assert_blames(&project.chores(3).why(&[]), &culprit);
}

const RATES: &str =
    "def rate(code):\n    return {'vat': 0.2}.get(code, 0)\n\ndef other():\n    return 1\n";
const BILL: &str =
    "from shop import rates\n\ndef bill(net, code):\n    return net * (1 + rates.rate(code))\n";
const BILL_TESTS: &str =
    "from shop import bill, rates\n\ndef test_other():\n    assert rates.other() == 1\n";

/// The cause, on a merged branch, and a fix that works around it in another file.
fn fixed_elsewhere() -> (Project, String) {
    let project = Project::shop();
    project.write("shop/rates.py", RATES).write("shop/bill.py", BILL);
    project.write("tests/test_bill.py", BILL_TESTS).commit("Bill");
    project.chores(4).git(&["checkout", "-qb", "tidy"]);
    let cause =
        project.replace("shop/rates.py", "get(code, 0)", "get(code)").commit("Tell unknown codes");
    project.replace("shop/rates.py", "return 1", "return 2").commit("Raise the other");
    project.git(&["checkout", "-q", "main"]);
    project.chores(1).merge("tidy", "Merge");
    project.chores(2);
    let test = "\ndef test_untaxed():\n    assert bill.bill(5, 'none') == 5\n";
    project.write("tests/test_bill.py", format!("{BILL_TESTS}{test}"));
    (project, cause)
}

#[test]
fn runs_lead_to_a_cause_in_a_file_that_the_fix_never_touched() {
    let (project, cause) = fixed_elsewhere();
    let record = |name: &str| {
        project.etio(&[&["record", "-o", name, "--"][..], &PYTEST].concat()).succeeded()
    };
    record("../before");
    project.replace("shop/bill.py", "rates.rate(code)", "(rates.rate(code) or 0)");
    let origin =
        |words: &[&str]| project.etio(&[&["origin", "--format=jsonl"], words].concat()).json();
    assert_eq!(origin(&["--runs=../before"])["candidates"].to_string().matches(&cause).count(), 1);
    project.commit("Repair untaxed bills");
    record("../after");
    assert!(!origin(&["HEAD"])["inducing"].to_string().contains(&cause));
    for runs in ["--runs=../before", "--runs=../after"] {
        let found = origin(&["HEAD", runs]);
        let its =
            found["candidates"].as_array().unwrap()[..2].iter().find(|it| it["commit"] == cause);
        let its = its.unwrap_or_else(|| panic!("{found:#}"));
        assert_eq!(
            (&its["files"], &its["reasons"][0]["kind"]),
            (&json!(["shop/rates.py"]), &json!("runs"))
        );
        // `test_other` fails too, for another reason.
        assert!(its["reasons"][0]["text"].as_str().unwrap().ends_with("::test_untaxed ran"));
    }
}

#[test]
fn evidence_that_does_not_fit_is_refused() {
    let project = Project::shop();
    project.chores(2).record(&[], &UNITTEST);
    let origin = |words: &[&str]| project.etio(&[&["origin", "HEAD"], words].concat());
    origin(&["--runs=../runs"])
        .says(1, "no test fails in the runs, and the fix adds or changes none");
    origin(&["--runs=../runs", "HEAD^"]).says(2, "take one fix");
    origin(&["--runs=../runs", "--algorithm=b"]).says(2, "the default algorithm");
    origin(&["--format=json", "-o", "../origin.json"]).succeeded();
    origin(&["--callgraph=../origin.json"])
        .says(1, "a result of `etio origin`, and not of `etio callgraph`");
}

const RATES_JAVA: &str = "package shop;
public class Rates {
    static int percent(String code) {
        return code.equals(\"vat\") ? 20 : 0;
    }
    static int idle() {
        return 1;
    }
}
";
const BILL_JAVA: &str = "package shop;
import java.util.*;
public class Bill {
    public static int gross(int net, String code) {
        return net + net * Rates.percent(code) / 100;
    }
    public static int refund(int net) {
        return -gross(net, \"vat\");
    }
    static class Adder implements java.util.function.Consumer<Integer> {
        int sum;
        public void accept(Integer net) {
            sum += gross(net, \"vat\");
        }
    }
    public static int all(int first) {
        Adder adder = new Adder();
        new ArrayList<>(Arrays.asList(first)).forEach(adder);
        return adder.sum;
    }
    public static int unrelated() {
        return Rates.idle();
    }
}
";
const BILL_TEST_JAVA: &str = "package shop;
public class BillTest {
    @org.junit.Test public void untaxed() {
        org.junit.Assert.assertEquals(100, Bill.gross(100, \"none\"));
    }
    public static int helper() {
        return Bill.refund(1);
    }
}
";

#[test]
fn the_call_graph_marks_untested_callers_and_leads_to_a_cause() {
    let (project, home) = (Project::in_git(), script("jdk", &["17"]));
    project
        .write("src/main/shop/Rates.java", RATES_JAVA)
        .write("src/main/shop/Bill.java", BILL_JAVA);
    project.write("src/test/shop/BillTest.java", BILL_TEST_JAVA).commit("Bill");
    let cause =
        project.replace("src/main/shop/Rates.java", ": 0", ": -1").commit("Tell unknown codes");
    project.replace("src/main/shop/Rates.java", "return 1", "return 2").commit("Raise the other");
    let build = format!("mkdir -p build; {home}/bin/javac -cp {FOUR} -d build src/*/shop/*.java");
    project.shell(&build);
    let runner =
        [&format!("{home}/bin/java"), "-cp", &format!("{FOUR}:build"), CORE, "shop.BillTest"];
    let why = |options: &[&str]| {
        let options = [&["--setup", &build], options].concat();
        only_cause(project.why_command(&options, &runner).env("JAVA_HOME", &home))
    };
    let found = why(&[]);
    assert_blames(&found, &cause);
    let callers = &found["culprit"]["untested_callers"];
    assert_eq!(
        column(callers, "function"),
        ["Bill.refund(int)", "Bill$Adder.accept(Integer)", "Bill.all(int)"]
    );
    assert_eq!(
        (column(callers, "line"), column(callers, "distance")),
        (vec![json!(8), json!(13), json!(18)], vec![json!(2), json!(2), json!(3)])
    );
    assert_eq!(why(&["--no-callers"])["culprit"]["untested_callers"], json!([]));

    project
        .etio(&[
            "callgraph",
            "build",
            "--entry=public",
            "--jdk",
            &home,
            "--format=json",
            "-o",
            "../graph.json",
        ])
        .succeeded();
    project
        .replace(
            "src/main/shop/Bill.java",
            "Rates.percent(code)",
            "Math.max(0, Rates.percent(code))",
        )
        .commit("Repair");
    let found =
        project.etio(&["origin", "HEAD", "--callgraph=../graph.json", "--format=jsonl"]).json();
    let is_lead = |it: &&Value| column(&it["reasons"], "kind").contains(&json!("callgraph"));
    let leads = Vec::from_iter(
        found["candidates"].as_array().unwrap().iter().filter(is_lead).map(|it| &it["commit"]),
    );
    assert_eq!(leads, [&cause], "{found:#}");
}

const LABEL: &str = "#include <string.h>
struct label { char text[8]; const char *unit; };
int width(const char *text) {
    struct label label;
    label.unit = \"kg\";
    int at = 0;
    for (; text[at] && at < 8; at++)
        label.text[at] = text[at];
    return at + strlen(label.unit);
}
";
const LABEL_MAIN: &str =
    "int width(const char *);\nint main(int count, char **words) { return !width(words[1]); }\n";
const LABEL_GTEST: &str = "#include <gtest/gtest.h>
extern \"C\" int width(const char *);
TEST(Width, Short) { EXPECT_EQ(width(\"ab\"), 4); }
TEST(Width, Full) { EXPECT_EQ(width(\"abcdefgh\"), 10); }
TEST(Width, Long) { EXPECT_GT(width(\"abcdefghijklmnop\"), 9); }
";
const LABEL_CMAKE: &str = "cmake_minimum_required(VERSION 3.16)
project(label C)
add_executable(check tests/check.c label.c)
enable_testing()
foreach(word ab abcdefgh abcdefghijklmnop)
    add_test(NAME ${word} COMMAND check ${word})
endforeach()
";

#[test]
fn a_native_crash_is_followed_to_its_instruction_and_that_to_its_commit() {
    let project = Project::in_git();
    project.write("label.c", LABEL).write("CMakeLists.txt", LABEL_CMAKE);
    let written = project
        .write("tests/check.c", LABEL_MAIN)
        .write("tests/width.cc", LABEL_GTEST)
        .commit("Label");
    let culprit = project.replace("label.c", "at < 8", "at < 16").commit("Allow longer labels");
    project.replace("label.c", "        label.text", "      label.text").commit("Indent");
    project.shell(
        "cmake -B build -DCMAKE_C_FLAGS=\"$FLAGS\"; cmake --build build
         gcc $FLAGS -c label.c -o build/label.o
         g++ $FLAGS tests/width.cc build/label.o -lgtest -lgtest_main -o build/width",
    );
    let ctest = ["ctest", "--test-dir", "build"];
    let offer = only_cause(&mut project.why_command(&["--no-confirm"], &ctest));
    assert_notes(&offer, "unconfirmed", "With --isolate");
    let confirmed = only_cause(&mut project.why_command(&["--isolate"], &ctest));
    assert_blames(&confirmed, &culprit);
    // A copy is built by CMake alone, so there the program cannot go on with the tests after the crash.
    let status = if crate::project::is_second_tier() { 3 } else { 0 };
    let ranked = project.first_cause_despite_a_death(&["build/width"], status);
    for cause in [confirmed, ranked] {
        let first = &cause["instructions"][0];
        assert_eq!(
            (&first["file"], &first["outcome"]),
            (&json!("label.c"), &json!("success")),
            "{cause:#}"
        );
        let commit = if first["line"] == 8 { &written } else { &culprit };
        assert!(
            [7, 8].contains(&first["line"].as_u64().unwrap())
                && first["last_changed_by"]["commit"] == *commit,
            "{first:#}"
        );
    }
    let text = project
        .etio(&["why", "--isolate", "--no-confirm", "--", "build/width"])
        .says(status, "the process died")
        .out;
    assert!(
        text.contains("this instruction makes the test pass")
            && text.contains("That line was last changed by"),
        "{text}"
    );
}

#[test]
fn a_rust_test_is_isolated_alone_and_another_runtime_is_told_why_not() {
    let project = Project::in_git();
    project.write(
        "Cargo.toml",
        "[package]\nname = \"label\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[workspace]\n",
    );
    project.write(
        "src/lib.rs",
        "#[repr(C)]
struct Label { text: [u8; 8], unit: &'static u8 }
pub fn unit(text: &[u8]) -> u8 {
    let mut label = Label { text: [0; 8], unit: &7 };
    let mut at = 0;
    while at < text.len() {
        unsafe { *label.text.as_mut_ptr().add(at) = text[at] };
        at += 1;
    }
    *label.unit
}
#[test] fn short() { assert_eq!(unit(b\"ab\"), 7); }
#[test] fn full() { assert_eq!(unit(b\"abcdefgh\"), 7); }
#[test] fn too_long() { assert_eq!(unit(b\"abcdefghijklmn\"), 7); }
",
    );
    let written = project.commit("Label");
    let cause =
        project.first_cause_despite_a_death(&["cargo", "test", "--", "--test-threads=1"], 0);
    assert!(column(&cause["instructions"], "line").contains(&json!(7)), "{cause:#}");
    assert_eq!(cause["instructions"][0]["last_changed_by"]["commit"], written);

    let project = Project::shop();
    project.break_cart();
    assert_notes(
        &project.why(&["--isolate"]),
        "confirmed",
        "--isolate named no instruction: it needs a native program",
    );
}
