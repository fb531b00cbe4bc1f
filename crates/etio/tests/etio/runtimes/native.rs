//! C and C++.

use etio_runs::{Outcome, Runs};

use super::{calls, failure, lines, outcomes, test};
use crate::divergence::in_brief;
use crate::project::{Project, assert_blames, assert_notes, only_cause};

const CTEST: [&str; 3] = ["ctest", "--test-dir", "build"];

fn record_cases(project: &Project, names: &[&str], options: &[&str]) -> Runs {
    let case = |name: &&str| format!(r#"{{"name": "{name}", "command": ["./kitchen", "{name}"]}}"#);
    project.write("cases", Vec::from_iter(names.iter().map(case)).join("\n"));
    project.record(&[&["--cases", "cases"], options].concat(), &[]).0
}

fn kitchen(compiler: &str) -> Project {
    let project = Project::of_fixtures("c");
    project.shell(&format!(
        "{compiler} $FLAGS -shared -fPIC library.c -o library.so
         {compiler} $FLAGS -Werror -c kitchen.c
         {compiler} $FLAGS kitchen.o ./library.so -pthread -o kitchen"
    ));
    project
}

#[test]
fn counts_are_exact_with_each_compiler_and_level() {
    for compiler in ["gcc", "clang", "gcc -O2", "clang -O2"] {
        let runs = record_cases(
            &kitchen(compiler),
            &["recursion", "threads", "fork", "longjmp", "callback"],
            &[],
        );
        let recursion =
            ["main 1", "main>fib 1", "main>fib>fib 176", "main>length 1", "main>length>length 4"];
        assert_eq!(calls(&runs, "recursion"), recursion, "{compiler}");
        assert_eq!(calls(&runs, "threads"), ["main 1", "work 4", "work>leaf 4000"], "{compiler}");
        assert_eq!(
            calls(&runs, "fork"),
            ["main 1", "main>work 2", "main>work>leaf 2000"],
            "{compiler}"
        );
        assert_eq!(
            calls(&runs, "longjmp"),
            ["main 1", "main>dive 1", "main>dive>dive 5", "main>leaf 1"],
            "{compiler}"
        );
        assert_eq!(calls(&runs, "callback"), ["main 1", "main~compare 1"], "{compiler}");
        if !compiler.contains("-O2") {
            let main = lines(&runs, "callback", "main");
            assert!(main.contains(&71) && !main.contains(&73), "{compiler}: {main:?}");
        }
    }
}

#[test]
fn a_crash_or_a_hang_keeps_the_run_up_to_there() {
    let runs = record_cases(&kitchen("gcc"), &["crash", "hang"], &["--timeout=1"]);
    assert_eq!(outcomes(&runs), ["crash Crashed", "hang TimedOut"]);
    assert_eq!(failure(&runs, "crash"), "SIGSEGV at store:38: ");
    assert_eq!(calls(&runs, "crash"), ["main 1", "main>store 1", "main>store>leaf 1"]);
    assert!(lines(&runs, "hang", "spin").contains(&44));
}

#[test]
fn a_case_is_judged_by_its_output_or_by_a_good_build() {
    let project = kitchen("gcc");
    project.write("byte", [0xff]).write("good", "cat").write(
        "cases",
        r#"{"name": "right", "command": ["./kitchen", "echo"], "stdin_file": "byte", "expect_file": "byte"}
           {"name": "wrong", "command": ["./kitchen", "echo"], "stdin": "ab", "expect_stdout": "b"}
           {"name": "unsaid", "command": ["./kitchen", "echo"], "stdin": "ab"}"#,
    );
    let runs = project.record(&["--cases", "cases"], &[]).0;
    assert_eq!(outcomes(&runs), ["right Passed", "unsaid Passed", "wrong Failed"]);
    let runs = project.record(&["--cases", "cases", "--reference", "sh good"], &[]).0;
    assert_eq!(failure(&runs, "unsaid"), r#"Wrong output at : line 1 is "a", and should be "ab""#);
}

#[test]
fn googletest_is_followed_test_by_test() {
    for compiler in ["g++", "clang++"] {
        let project = Project::of_fixtures("cpp");
        project.shell(&format!("{compiler} $FLAGS cart_test.cc -lgtest -lgtest_main -o tests"));
        let runs = project.record(&[], &["./tests"]).0;
        assert_eq!(
            outcomes(&runs).join(", "),
            "Cart.AddsUp Passed, Cart.IsSkipped Skipped, Cart.IsWrong Failed, Cart.Throws Passed, \
             CartDeathTest.Dies Passed, Small/Price.Stays/0 Passed, Small/Price.Stays/1 Passed"
        );
        let thrown = calls(&runs, "Cart.Throws");
        for context in ["TestBody>total 1", "TestBody>total>positive 2", "TestBody>positive 1"] {
            assert!(thrown.contains(&context.to_owned()), "{compiler}: {thrown:?}");
        }
        assert!(lines(&runs, "Cart.Throws", "shop::positive").contains(&9));
        assert!(!lines(&runs, "Cart.AddsUp", "shop::positive").contains(&9));
        assert!(!lines(&runs, "CartDeathTest.Dies", "shop::positive").is_empty());
        assert!(
            failure(&runs, "Cart.IsWrong")
                .starts_with("Failure at Cart_IsWrong_Test::TestBody:19: Expected")
        );
    }
}

#[test]
fn a_hot_loop_counts_for_each_test_that_runs_it() {
    let project = Project::on("3.12");
    project.write(
        "sum_test.cc",
        "#include <gtest/gtest.h>
         long sum(long sum = 0) {
             for (int at = 0; at < 1000000; at++)
                 if (at % 3) sum += 2;
                 else sum += 5;
             return sum;
         }
         TEST(Sum, First) { EXPECT_EQ(sum(), 3000002); }
         TEST(Sum, Second) { EXPECT_EQ(sum(), 3000002); }",
    );
    for compiler in ["g++", "clang++"] {
        project.shell(&format!("{compiler} $FLAGS sum_test.cc -lgtest -lgtest_main -o tests"));
        let runs = project.record(&[], &["./tests"]).0;
        assert_eq!(outcomes(&runs), ["Sum.First Passed", "Sum.Second Passed"]);
        assert!([4, 5].iter().all(|line| lines(&runs, "Sum.First", "sum").contains(line)));
        assert_eq!(lines(&runs, "Sum.First", "sum"), lines(&runs, "Sum.Second", "sum"));
    }
}

fn ring() -> Project {
    let project = Project::of_example("ring");
    project.sh("cmake -B build; cmake --build build");
    project
}

#[test]
fn the_c_example_is_built_and_solved_under_ctest() {
    let project = ring();
    let built = project.shell("ls -l --time-style=full-iso build/libring.so");
    let cause = only_cause(&mut project.why_command(&[], &CTEST));
    project.assert_example_is_solved(&cause, "overflows", "ring_push", "src/ring.c:17");
    let divergence = in_brief(&cause);
    assert!(
        divergence.starts_with("src/ring.c:17 ") && divergence.ends_with("wrap"),
        "{divergence}"
    );
    assert_eq!(cause["failure"]["kind"], "SIGABRT");
    assert!(cause["notes"].to_string().contains("only the files that this test runs"), "{cause:#}");
    assert_eq!(project.shell("ls -l --time-style=full-iso build/libring.so"), built);
}

#[test]
fn ctest_tells_of_skips_scripts_and_hangs() {
    let project = Project::of_fixtures("c");
    project.write(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.20)
           project(kitchen C)
           add_executable(kitchen kitchen.c library.c)
           enable_testing()
           add_test(NAME "in a (shell)" COMMAND sh -c "./kitchen recursion | grep 55")
           add_test(NAME expected COMMAND sh -c "./kitchen callback; false")
           add_test(NAME skipped COMMAND sh -c "exit 77")
           add_test(NAME hang COMMAND kitchen hang)
           set_tests_properties(expected PROPERTIES WILL_FAIL ON)
           set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)"#,
    );
    project.shell(r#"cmake -B build -DCMAKE_C_FLAGS="$FLAGS"; cmake --build build"#);
    let runs = project.record(&["--timeout=2"], &["make", "-C", "build", "test", "ARGS=-j2"]).0;
    assert_eq!(
        outcomes(&runs),
        ["expected Passed", "hang TimedOut", "in a (shell) Passed", "skipped Skipped"]
    );
    assert!(calls(&runs, "in a (shell)").contains(&"main>fib>fib 176".to_owned()));
    assert_eq!(calls(&runs, "expected"), ["main 1", "main~compare 1"]);
}

#[test]
fn cases_are_confirmed_with_a_setup_past_a_revision_that_does_not_compile() {
    let project = Project::on("3.12");
    let program = |sum: &str| {
        format!("#include <stdio.h>\nint main(int n, char **w) {{\nprintf(\"%d\", {sum});\n}}\n")
    };
    project.git(&["init", "-q"]);
    project.write(".gitignore", "count\n").write("count.c", program("n - 1")).commit("Count");
    let culprit = project.write("count.c", program("n > 1")).commit("Count faster");
    project.write("count.c", program("n > 1 +")).commit("Half a change");
    project.write("count.c", program("(n > 1)")).commit("The other half");
    project.write(
        "../cases",
        r#"{"name": "two", "command": ["./count", "a", "b"], "expect_stdout": "2"}"#,
    );
    let build = format!("cc {} count.c -o count", project.shell("echo $FLAGS").trim());
    project.shell(&build);
    assert_blames(
        &only_cause(&mut project.why_command(&["--cases=../cases", "--setup", &build], &[])),
        &culprit,
    );
    let unbuilt = only_cause(&mut project.why_command(&["--cases=../cases"], &[]));
    let other_code = if crate::project::is_second_tier() {
        "count.c from your working tree"
    } else {
        "older than count.c"
    };
    assert_notes(&unbuilt, "unconfirmed", other_code);
    assert_notes(&unbuilt, "unconfirmed", "--setup");
}

#[test]
fn a_program_that_cannot_be_recorded_says_why() {
    let project = Project::of_fixtures("c");
    for (flags, reason) in [
        ("", "the flags that `etio flags c` prints"),
        ("$FLAGS -s", "it is stripped"),
        ("$FLAGS -g0", "it has no line tables"),
        ("$FLAGS \"-fdebug-prefix-map=$PWD=/elsewhere\"", "name no source under"),
    ] {
        project.shell(&format!("cc {flags} kitchen.c library.c -o kitchen"));
        project.etio(&["locate", "--", "./kitchen"]).says(1, reason);
    }
    project.shell("cc $FLAGS kitchen.c library.c -o kitchen; touch -d tomorrow library.c");
    let (runs, ran) = project.record(&[], &["./kitchen", "crash"]);
    assert_eq!(test(&runs, "./kitchen crash").outcome, Outcome::Crashed);
    ran.says(0, "library.c has changed since it was compiled");
}
