//! Ordinary builds of C and C++, which etio makes again with its probe, and what their runners say.

use serde_json::{Value, json};

use super::{calls, failure, outcomes};
use crate::project::{Project, Ran, assert_blames, assert_notes, files, only_cause};

const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n";
const QUICK: [&str; 2] = ["--reruns=0", "--parallel=1"];

fn check(argument: u32) -> String {
    format!(
        "#include <stdio.h>\nint twice(int);\nint main(void) {{\n\
         int is_wrong = twice({argument}) != 2 * {argument};\n\
         if (is_wrong) printf(\"twice({argument}) is %d\\n0 passed, 1 failed\\n\", twice({argument}));\n\
         return is_wrong;\n}}\n"
    )
}

/// The culprit breaks `twice` for all but 2. Only then comes `tests/three.c`, with its lines for the
/// build file.
fn with_new_test(build_file: &str, text: &str, registration: &str) -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "build\n*.o\n/two\n/three\n").write(build_file, text);
    project.write("tests/two.c", check(2));
    project.write("twice.c", "int twice(int x) {\n    return x * 2;\n}\n").commit("Open");
    let culprit = project.replace("twice.c", "*", "+").commit("Add");
    project.chores(1).write("tests/three.c", check(3));
    project.write(build_file, format!("{text}{registration}"));
    (project, culprit)
}

#[track_caller]
fn assert_solved(cause: &Value, culprit: &str) {
    assert_blames(cause, culprit);
    assert_eq!(cause["suspects"][0]["function"], "twice", "{cause:#}");
}

#[test]
fn cmake_needs_no_flags_and_a_new_test_runs_under_a_new_preset() {
    let program = |name: &str| {
        format!(
            "add_executable({name} tests/{name}.c)\ntarget_link_libraries({name} l)\n\
             add_test(NAME {name} COMMAND python ${{CMAKE_SOURCE_DIR}}/tests/run.py ./{name})\n"
        )
    };
    let lists =
        format!("{CMAKE}set(CMAKE_C_FLAGS -O2)\nadd_library(l twice.c)\n{}", program("two"));
    let (project, culprit) = with_new_test("CMakeLists.txt", &lists, &program("three"));
    // The probe for Python sees this script run in the user's own build.
    project
        .write("tests/run.py", "import subprocess, sys\nsys.exit(subprocess.call(sys.argv[1]))\n");
    let presets = json!({
        "version": 3,
        "configurePresets": [{"name": "p", "binaryDir": "${sourceDir}/build/p"}],
        "testPresets": [{"name": "p", "configurePreset": "p", "output": {"quiet": true}}],
    });
    project.write("CMakePresets.json", presets.to_string()).commit("Test more");
    project.sh("cmake --preset p; cmake --build build/p");
    let build = || {
        let mut build = files(&project.root.join("build"));
        build.retain(|path, _| !path.iter().any(|dir| dir == "Testing"));
        build
    };
    let before = build();

    let cause = only_cause(&mut project.why_command(&QUICK, &["ctest", "--preset", "p"]));
    assert_solved(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["three"]));
    assert_eq!(cause["failure"]["message"], "twice(3) is 5");
    assert!(build() == before);
}

#[test]
fn meson_needs_no_flags_and_has_the_last_word_on_each_test() {
    let tests = "project('p', 'c')\nl = library('l', 'twice.c')\n\
                 test('two', executable('two', 'tests/two.c', link_with: l))\n\
                 test('known', find_program('false'), should_fail: true)\n\
                 test('skipped', find_program('sh'), args: ['-c', 'exit 77'])\n";
    let new = "test('three', executable('three', 'tests/three.c', link_with: l), suite: 'new')\n";
    let (project, culprit) = with_new_test("meson.build", tests, new);
    project.sh("meson setup build; ninja -C build");
    let before = files(&project.root.join("build/two.p"));

    let command = ["meson", "test", "-C", "build"];
    let answer = Ran::of(&mut project.why_command(&QUICK, &command)).json();
    assert_eq!(answer["totals"], json!({"passed": 2, "failed": 1, "skipped": 1}));
    assert_solved(&answer["failures"][0], &culprit);
    assert_eq!(answer["failures"][0]["tests"], json!(["three"]));
    assert!(files(&project.root.join("build/two.p")) == before);
}

#[test]
fn make_needs_no_flags_for_its_target_or_for_a_test_program() {
    let rule = |name: &str| format!("{name}: tests/{name}.o twice.o\n\tgcc -s $^ -o $@\n");
    let rules = format!("{}check: two\n\t./two\n", rule("two"));
    let (project, culprit) =
        with_new_test("Makefile", &rules, &format!("\t./three\n{}", rule("three")));
    project.replace("Makefile", "check: two", "check: two three").sh("make two three");
    let program = || std::fs::read(project.root.join("three")).unwrap();
    let before = program();

    for command in [&["make", "check"][..], &["./three"]] {
        assert_solved(&only_cause(&mut project.why_command(&QUICK, command)), &culprit);
    }
    let runs = project.record(&["--experiments=0"], &["./two"]).0;
    assert_eq!(calls(&runs, "./two"), ["main 1", "main>twice 1"]);
    assert!(program() == before);
}

#[test]
fn a_build_with_the_probe_is_dropped_if_it_fails_or_has_other_outcomes() {
    let finds_probe = "void __sanitizer_cov_trace_pc(void) __attribute__((weak));\n\
                       int twice(int);\n\
                       int main(void) { return !__sanitizer_cov_trace_pc && twice(3) != 6; }\n";
    for (link, test, reason) in [
        ("-static", &*check(3), "the build failed"),
        ("", finds_probe, "does not fail in that build"),
    ] {
        let rules =
            format!("check: two\n\t./two\ntwo: tests/two.o twice.o\n\tcc {link} $^ -o $@\n");
        let (project, culprit) = with_new_test("Makefile", &rules, "");
        project.write("tests/two.c", test).sh("make two");
        let command = if link.is_empty() { &["make", "check"][..] } else { &["./two"] };
        let answer = Ran::of(&mut project.why_command(&QUICK, command)).json();
        assert!(answer["warnings"].to_string().contains(reason), "{answer:#}");
        if link.is_empty() {
            assert_blames(&answer["failures"][0], &culprit);
        }
    }
}

#[test]
fn ctest_ends_a_hang_in_the_users_own_build() {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "build\n").write("t.c", "int main(void) { for (;;) {} }\n");
    let lists = format!("{CMAKE}add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n");
    project.write("CMakeLists.txt", lists).commit("Open");
    project.sh("cmake -B build; cmake --build build");
    let runs = project.record(&["--timeout=1"], &["ctest", "--test-dir", "build"]).0;
    assert_eq!(outcomes(&runs), ["t TimedOut"]);
    assert_eq!(calls(&runs, "t"), ["main 1"]);
}

#[test]
fn a_program_of_googletest_that_nothing_builds_proves_nothing() {
    let (project, _) = with_new_test("README", "", "");
    let prints = r#"#include <stdio.h>
        int twice(int);
        int main(void) {
            printf("[ RUN      ] A.B\n[%s] A.B\n", twice(3) == 6 ? "       OK " : "  FAILED  ");
            return twice(3) != 6;
        }"#;
    project.write("tests/three.c", prints).sh("cc tests/three.c twice.c -o three");
    let cause = only_cause(&mut project.why_command(&QUICK, &["./three"]));
    assert_eq!(cause["tests"], json!(["A.B"]));
    assert_notes(&cause, "unconfirmed", "--setup");
}

/// One program of GoogleTest, since it is slow to compile.
#[test]
fn googletest_is_followed_whatever_its_options_and_ctest_has_the_last_word() {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "build\nt\n*.o\n*.xml\n");
    project.write("twice.c", "int twice(int x) {\n    return x * 2;\n}\n");
    project.write(
        "tests/t.cc",
        r#"#include <gtest/gtest.h>
           extern "C" int twice(int);
           TEST(Twice, Two) { EXPECT_EQ(twice(2), 4); }
           TEST(Twice, Three) { EXPECT_EQ(twice(3), 6); }
           TEST(Odd, Second) { EXPECT_EQ(rename("mark", "marked"), 0); fopen("mark", "w"); }
           TEST(Odd, Dies) { abort(); }
           TEST(Odd, Later) { EXPECT_EQ(twice(2), 4); }"#,
    );
    project.write(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.20)
           project(p NONE)
           enable_testing()
           set(T ${CMAKE_SOURCE_DIR}/t)
           add_test(NAME known COMMAND ${T} --gtest_filter=Twice.Three)
           add_test(NAME retried COMMAND ${T} --gtest_filter=Odd.Second)
           add_test(NAME off COMMAND ${T})
           add_test(NAME skipped COMMAND sh -c "exit 77")
           add_test(NAME set-up COMMAND sh -c "echo expected a server; false")
           add_test(NAME served COMMAND ${T})
           set_tests_properties(known PROPERTIES WILL_FAIL ON)
           set_tests_properties(off PROPERTIES DISABLED ON)
           set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)
           set_tests_properties(set-up PROPERTIES FIXTURES_SETUP server)
           set_tests_properties(served PROPERTIES FIXTURES_REQUIRED server)"#,
    );
    project.commit("Open");
    let culprit = project.replace("twice.c", "*", "+").commit("Add");
    let flags = project.shell("echo $FLAGS");
    let link =
        format!("cc {0} -c twice.c; c++ {0} t.o twice.o -lgtest -lgtest_main -o t", flags.trim());
    project.shell(&format!("c++ $FLAGS -c tests/t.cc; {link}; cmake -B build"));

    let ctest = ["ctest", "--test-dir", "build", "-Q", "--repeat", "until-pass:2"];
    for report in [&[][..], &["--output-junit", "own.xml"]] {
        let runs = project.record(&[], &[&ctest, report].concat()).0;
        assert_eq!(
            outcomes(&runs).join(", "),
            "Odd.Second Passed, known Passed, off Skipped, served Skipped, set-up Failed, \
             skipped Skipped"
        );
        assert_eq!(failure(&runs, "set-up"), "Failure at : expected a server");
        project.sh("rm build/mark*");
    }
    assert!(project.read("build/own.xml").contains("retried"));

    let runs =
        project.record(&[], &["./t", "--gtest_color=yes", "--gtest_filter=Odd.*-*.Second"]).0;
    assert_eq!(outcomes(&runs), ["Odd.Dies Crashed", "Odd.Later Passed"]);

    let options = [&QUICK[..], &["--setup", &link]].concat();
    let program =
        ["./t", "--gtest_brief=1", "--gtest_filter=Twice.*", "--gtest_output=xml:own.xml"];
    let mut why = project.why_command(&options, &program);
    let cause = only_cause(why.env("GTEST_TOTAL_SHARDS", "2").env("GTEST_SHARD_INDEX", "1"));
    assert_solved(&cause, &culprit);
    assert_eq!(cause["tests"], json!(["Twice.Three"]));
    assert!(project.read("own.xml").contains("Three"));
}

/// An innocent commit begins to use `FACTOR`, and the culprit changes its default.
fn with_changed_default(files: &[(&str, &str)], defaults_file: &str) -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "build\n").write("tests/two.c", check(2));
    for (path, text) in files {
        project.write(path, text);
    }
    project.write("twice.c", "int twice(int x) {\n    return x * 2 + OFFSET;\n}\n").commit("Open");
    project.replace("twice.c", "* 2", "* FACTOR").commit("Name the factor");
    let culprit = project.replace(defaults_file, " 2)", " 3)").commit("Raise the factor");
    (project, culprit)
}

#[test]
fn an_option_of_cmake_has_each_revisions_default_and_the_users_choice() {
    let lists = format!(
        "{CMAKE}set(USUAL 2)\nset(FACTOR ${{USUAL}} CACHE STRING \"\")\n\
         set(OFFSET 1 CACHE STRING \"\")\nadd_executable(two tests/two.c twice.c)\n\
         add_definitions(-DFACTOR=${{FACTOR}} -DOFFSET=${{OFFSET}})\nadd_test(NAME two COMMAND two)\n"
    );
    let (project, culprit) = with_changed_default(&[("CMakeLists.txt", &lists)], "CMakeLists.txt");
    project.sh("cmake -B build -DOFFSET=0; cmake --build build");
    let command = ["ctest", "--test-dir", "build"];
    assert_blames(&only_cause(&mut project.why_command(&QUICK, &command)), &culprit);
}

#[test]
fn an_option_of_meson_has_each_revisions_default_and_the_users_choice() {
    let build = "project('p', 'c')\ntest('two', executable('two', 'tests/two.c', 'twice.c', c_args: [\n\
                 '-DFACTOR=@0@'.format(get_option('factor')), '-DOFFSET=' + get_option('offset')]))\n";
    let options = "option('factor', type: 'integer', value: 2)\n\
                   option('offset', type: 'string', value: '1')\n";
    let files = [("meson.build", build), ("meson_options.txt", options)];
    let (project, culprit) = with_changed_default(&files, "meson_options.txt");
    project.sh("meson setup build -Doffset=0; ninja -C build");
    let command = ["meson", "test", "-C", "build"];
    assert_blames(&only_cause(&mut project.why_command(&QUICK, &command)), &culprit);
}
