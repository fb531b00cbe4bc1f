//! Dependencies and build directories, inside the project and beside it.

use super::*;

fn c_project(build_file: &str, text: &str) -> (Project, String) {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "build\n").write(build_file, text);
    project.write("tests/test.c", "int twice(int);\nint main(void) { return twice(3) != 6; }\n");
    project.write("twice.c", "int twice(int x) { return x * 2; }\n").commit("Open");
    let culprit = project.chores(1).replace("twice.c", "*", "+").commit("Add");
    project.chores(1);
    (project, culprit)
}

#[test]
fn cmake_builds_beside_the_project() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nenable_testing()\n\
                 add_executable(t twice.c tests/test.c)\nadd_test(NAME t COMMAND t)\n";
    let (project, culprit) = c_project("CMakeLists.txt", lists);
    project.sh("cmake -B ../out; cmake --build ../out");
    let program = || std::fs::read(project.root.join("../out/t")).unwrap();
    let before = program();
    assert_blames(
        &only_cause(&mut project.why_command(&[], &["ctest", "--test-dir", "../out"])),
        &culprit,
    );
    // Nothing builds it here, so each revision would run the working tree's program.
    assert_notes(
        &only_cause(&mut project.why_command(&[], &["sh", "-c", "../out/t"])),
        "unconfirmed",
        "",
    );
    assert!(program() == before);
}

#[test]
fn cmake_builds_incrementally_and_keeps_no_state_of_the_tests() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nenable_testing()\n\
                 add_executable(t twice.c tests/test.c)\n\
                 add_test(NAME t COMMAND sh ${CMAKE_SOURCE_DIR}/cached.sh)\n\
                 set(CMAKE_C_COMPILE_OBJECT \"sh \\\"${CMAKE_SOURCE_DIR}/log.sh\\\" ${CMAKE_C_COMPILE_OBJECT}\")\n";
    let one_command = ["sh", "-c", "cmake -B build && cmake --build build && cd build && ctest"];
    for command in [&["ctest", "--test-dir", "build"][..], &one_command] {
        let (project, _) = c_project("CMakeLists.txt", lists);
        let log = project.home.path().join("compiled.log");
        project.write("log.sh", format!("echo \"$*\" >> '{}'\nexec \"$@\"\n", log.display()));
        project.write(
            "cached.sh",
            "[ -e state.txt ] || { ./t; echo $? > state.txt; }\nexit $(cat state.txt)\n",
        );
        project.replace("twice.c", "+", "*").commit("Cache the result");
        let culprit = project.chores(2).replace("twice.c", "*", "-").commit("Subtract");
        project.chores(2).sh("cmake -B build; cmake --build build; : > ../compiled.log");

        let options = ["--no-cache", "--allow-write", log.to_str().unwrap()];
        assert_blames(&only_cause(&mut project.why_command(&options, command)), &culprit);
        let log = project.read("../compiled.log");
        let count = |file| log.lines().filter(|line| line.ends_with(file)).count();
        assert!(count("test.c") < count("twice.c"), "{log}");
    }
}

#[test]
fn make_compiles_again_when_a_header_or_its_flags_change() {
    let makefile = "CFLAGS = -DFACTOR=2\ntest: t\n\t./t\nt: twice.o tests/test.o\n\tcc $^ -o $@\n";
    for (file, old, new) in [("Makefile", "=2", "=3"), ("offset.h", "0", "1")] {
        let (project, _) = c_project("Makefile", makefile);
        let code = "#include \"offset.h\"\nint twice(int x) { return x * FACTOR + OFFSET; }\n";
        project.write(".gitignore", "*.o\nt\n").write("offset.h", "#define OFFSET 0\n");
        project.write("twice.c", code).commit("Generalise");
        let culprit = project.chores(1).replace(file, old, new).commit("Adjust");
        project.chores(1).sh("make t");
        assert_blames(&only_cause(&mut project.why_command(&[], &["make", "test"])), &culprit);
    }
}

#[test]
fn meson_uses_the_users_build_directory_and_leaves_it() {
    let (project, culprit) = c_project(
        "meson.build",
        "project('p', 'c')\ntest('t', executable('t', 'twice.c', 'tests/test.c'))\n",
    );
    project.sh("meson setup build; ninja -C build");
    let before = files(&project.root.join("build/t.p"));
    let cause = only_cause(&mut project.why_command(&[], &["meson", "test", "-C", "build"]));
    assert_blames(&cause, &culprit);
    assert!(files(&project.root.join("build/t.p")) == before);
}

#[test]
fn node_finds_packages_and_the_revisions_own_workspaces() {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project
        .write(".gitignore", "node_modules\n")
        .write("node_modules/twice/index.js", "module.exports = x => 2 * x");
    project.sh("ln -s ../packages/cart node_modules/cart");
    project.write("test.js", "require('assert').equal(require('cart'), 20)");
    project.write("packages/cart/index.js", "module.exports = 20").commit("Open");
    project
        .write("packages/cart/index.js", "module.exports = require('twice')(10)")
        .commit("Use a package");
    let culprit = project.chores(1).replace("packages/cart/index.js", "10", "11").commit("Raise");
    assert_blames(
        &only_cause(&mut project.chores(1).why_command(&[], &["node", "test.js"])),
        &culprit,
    );
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n{rest}")
}

fn rust_project(first_manifest: &str) -> Project {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write(".gitignore", "target\nCargo.lock\n").write("Cargo.toml", first_manifest);
    project.write("tests/price.rs", "#[test]\nfn price() { assert_eq!(shop::price(), 20); }\n");
    project.write("src/lib.rs", "pub fn price() -> u32 { 20 }\n").commit("Open");
    project
}

#[test]
fn cargo_builds_outside_the_project_without_spoiling_that_directory() {
    let project = rust_project(&manifest("shop", ""));
    let culprit = project.replace("src/lib.rs", "20", "21").commit("Raise");
    let target = project.home.path().join("builds/shop");
    let command =
        ["cargo", "test", "--offline", "--test=price", "--target-dir", target.to_str().unwrap()];
    for _ in 0..2 {
        assert_blames(
            &only_cause(&mut project.why_command(&["--no-cache", "--reruns=0"], &command)),
            &culprit,
        );
    }
}

#[test]
fn cargo_keeps_no_state_of_the_tests() {
    let project = rust_project(&manifest("shop", ""));
    let test = r#"#[test]
        fn price() {
            let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/price");
            if !std::path::Path::new(cache).exists() {
                std::fs::write(cache, shop::price().to_string()).unwrap();
            }
            assert_eq!(std::fs::read_to_string(cache).unwrap(), "20");
        }"#;
    project.write("tests/price.rs", test).commit("Cache the price");
    let culprit = project.replace("src/lib.rs", "20", "21").commit("Raise");
    let command = ["cargo", "test", "--offline", "--test=price"];
    assert_blames(&only_cause(&mut project.why_command(&["--reruns=1"], &command)), &culprit);
}

#[test]
fn cargo_fetches_what_only_an_old_revision_needs() {
    let server = Project::on("3.12");
    server.git(&["init", "-q"]);
    server.write("Cargo.toml", manifest("old", "")).write("src/lib.rs", "").commit("Open");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let dependency =
        format!("[dependencies]\nold.git = 'git://{}/.git'\n", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut daemon = server.command("git");
            daemon.args(["daemon", "--inetd", "--export-all", "--base-path=."]);
            let [input, output] =
                [client.try_clone().unwrap(), client].map(std::os::fd::OwnedFd::from);
            daemon.stdin(input).stdout(output).status().unwrap();
        }
    });
    let project = rust_project(&manifest("shop", &dependency));
    let culprit = project
        .write("Cargo.toml", manifest("shop", ""))
        .replace("src/lib.rs", "20", "21")
        .commit("Drop");
    let command = ["cargo", "test", "--test=price"];
    assert_blames(&only_cause(&mut project.why_command(&["--reruns=0"], &command)), &culprit);
    assert!(!project.home.path().join(".cargo/git").exists());
}
