//! Each revision runs its own code, and the user's repository stays as it was.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::*;

const PACKAGING: &str =
    "[project]\nname = 'shop'\nversion = '1'\n[tool.setuptools]\npackages = ['shop']\n";

/// The package lies in `src`, where only an install or PYTHONPATH finds it.
fn src_layout() -> (Project, String) {
    let project = Project::shop();
    let culprit = project.chores(1).break_cart();
    fs::create_dir(project.root.join("src")).unwrap();
    project.git(&["mv", "shop", "src"]);
    project.write(".gitignore", "*.egg-info\nbuild\n").commit("Move to src");
    (project, culprit)
}

/// Installs the project into a new virtual environment inside it.
fn install(project: &Project, package_dir: &str, how: &[&str]) {
    project
        .write("pyproject.toml", format!("{PACKAGING}package-dir = {package_dir}\n"))
        .commit("Package");
    Ran::of(project.command("python").args(["-m", "venv", "--without-pip", ".venv"])).succeeded();
    let pip = ["-m", "pip", "install", "--no-index", "--no-build-isolation", "--prefix=.venv"];
    Ran::of(project.command("python").args(pip).args(how)).succeeded();
}

const IN_VENV: [&str; 3] = [".venv/bin/python", "-m", "unittest"];

#[test]
fn a_project_that_was_never_installed_is_one_cause_and_gets_no_long_search() {
    let project = Project::shop();
    project.write("tests/test_more.py", "import shop\n").commit("Test more");
    for number in 0..12 {
        project.write("pytest.ini", format!("[pytest]\n# {number}\n")).commit("Count");
    }
    let cause = only_cause(&mut project.why_command(&[], &["pytest", "--import-mode=importlib"]));
    assert_notes(&cause, "environment", "cannot import `shop`, the project's own code");
    assert!(cause["tests"].as_array().unwrap().len() > 1, "{cause:#}");
    assert_notes(&cause, "environment", "If the test once passed, give --good");
    assert!(cause["search_runs"].as_u64().unwrap() <= 5, "{cause:#}");

    let mut why =
        project.why_command(&["--max-revisions=9"], &["pytest", "--import-mode=importlib"]);
    assert!(only_cause(&mut why)["search_runs"].as_u64().unwrap() >= 9);
}

#[test]
fn a_commit_whose_test_code_hides_the_project_is_blamed() {
    let project = Project::on("3.12");
    project.git(&["init", "-q"]);
    project.write("src/shop/__init__.py", "").write("src/shop/cart.py", GOOD);
    project.write("tests/conftest.py", "import sys\nsys.path.insert(0, 'src')\n");
    project.write("tests/test_cart.py", TESTS).commit("Open");
    let culprit = project.write("tests/conftest.py", "import sys\n").commit("Tidy");
    assert_blames(&only_cause(&mut project.why_command(&[], &["pytest"])), &culprit);
}

#[test]
fn an_editable_install_is_redirected_to_the_checkout() {
    // setuptools writes a path file for the first, and an import hook for the second.
    for package_dir in ["{ '' = 'src' }", "{ shop = 'src/shop' }"] {
        let (project, culprit) = src_layout();
        install(&project, package_dir, &["-e", "."]);
        assert_blames(&only_cause(&mut project.why_command(&[], &IN_VENV)), &culprit);
    }
}

#[test]
fn a_child_with_a_clean_environment_is_redirected_to_the_checkout() {
    let (project, culprit) = src_layout();
    install(&project, "{ '' = 'src' }", &["-e", "."]);
    let child = "subprocess.check_output([sys.executable, '-c', 'from shop.cart import *; print(total([1, 2, 3]))'], env={})";
    project.replace("tests/test_cart.py", "cart.total([1, 2, 3])", &format!("int({child})"));
    project.replace("tests/test_cart.py", "unittest\n", "subprocess, sys, unittest\n");
    assert_blames(&only_cause(&mut project.why_command(&[], &IN_VENV)), &culprit);
}

#[test]
fn an_absolute_pythonpath_is_redirected_to_the_checkout() {
    let (project, culprit) = src_layout();
    let tests = project.root.join("tests");
    let mut why = project.why_command(&[], &["pytest", tests.to_str().unwrap()]);
    assert_blames(&only_cause(why.env("PYTHONPATH", project.root.join("src"))), &culprit);
}

#[test]
fn an_installed_copy_stands_for_the_project_until_it_is_out_of_date() {
    let (project, culprit) = src_layout();
    install(&project, "{ '' = 'src' }", &["."]);
    let cause = only_cause(&mut project.why_command(&[], &IN_VENV));
    assert_blames(&cause, &culprit);
    assert_eq!(cause["suspects"][0]["file"], "src/shop/cart.py");

    project.write("src/shop/cart.py", GOOD).commit("Repair");
    let answer = Ran::of(&mut project.why_command(&[], &IN_VENV))
        .says(0, "an installed copy of src/shop/cart.py that is out of date")
        .json();
    assert_notes(&answer["failures"][0], "unconfirmed", "Install the project again");
    assert_eq!(answer["failures"][0]["commits"], serde_json::json!([]));
    let unbuilt =
        only_cause(&mut project.why_command(&["--setup=echo no licence; false"], &IN_VENV));
    assert_notes(&unbuilt, "unconfirmed", "no licence");
}

#[test]
fn an_outdated_copy_of_another_file_leaves_the_ranking_of_commits() {
    let (project, _) = src_layout();
    project.write("src/shop/__init__.py", "VERSION = 1\n").commit("Number");
    install(&project, "{ '' = 'src' }", &["."]);
    project.write("src/shop/__init__.py", "VERSION = 2\n").commit("Release");
    let answer = Ran::of(&mut project.why_command(&["--no-confirm"], &IN_VENV))
        .says(0, "that is out of date")
        .json();
    assert_ne!(answer["failures"][0]["commits"], serde_json::json!([]));
}

#[test]
fn code_loaded_by_an_absolute_path_never_comes_from_the_working_tree() {
    let project = Project::shop();
    let load = format!(
        "import runpy, types\ncart = types.SimpleNamespace(**runpy.run_path({:?}))",
        project.root.join("shop/cart.py")
    );
    let culprit =
        project.replace("tests/test_cart.py", "from shop import cart", &load).break_cart();
    if is_second_tier() {
        assert_notes(&project.why(&[]), "unconfirmed", "from your working tree");
    } else {
        assert_blames(&project.why(&[]), &culprit);
    }
}

#[test]
fn ignored_files_and_the_directories_name_come_along() {
    let project = Project::shop();
    let needs =
        "import os\nfrom ._version import VERSION\nassert os.getcwd().endswith('/the shop')\n";
    project.write(".gitignore", "_version.py\n").write("shop/_version.py", "VERSION = 1\n");
    project.write("shop/__init__.py", needs).commit("Version");
    let culprit = project.break_cart();
    assert_blames(&project.why(&[]), &culprit);
}

#[test]
fn bytecode_of_one_revision_never_runs_for_another() {
    let project = Project::shop();
    // Python tells versions apart by size and time, and here neither differs.
    project.write("tests/__init__.py", "import os\nos.utime('shop/cart.py', (0, 0))\n");
    project.write("shop/cart.py", BAD.replace('2', "9")).commit("Limit");
    let culprit = project.break_cart();
    for options in [&[][..], &["--setup", "true"]] {
        let mut why = project.why_command(options, &UNITTEST);
        assert_blames(&only_cause(why.env_remove("PYTHONDONTWRITEBYTECODE")), &culprit);
    }
}

#[test]
fn a_lock_file_that_one_build_rewrites_is_restored_for_the_next() {
    let project = Project::shop();
    project.write(".gitignore", "*.lock\n").write("deps.lock", "today").commit("Lock");
    let culprit = project.break_cart();
    let setup = "grep -q today deps.lock && echo older > deps.lock";
    assert_blames(&project.why(&["--setup", setup]), &culprit);
}

#[test]
fn setup_builds_each_revision() {
    let project = Project::shop();
    project.git(&["mv", "shop/cart.py", "cart.in"]);
    project.write(".gitignore", "cart.py\n").commit("Generate the cart");
    let culprit = project.write("cart.in", BAD).commit("Hurry");
    project.chores(1).write("shop/cart.py", BAD);
    assert_blames(&project.why(&["--setup", "cp cart.in shop/cart.py"]), &culprit);
    assert_notes(
        &project.why(&["--setup", "echo no compiler; false"]),
        "unconfirmed",
        "| no compiler",
    );
    assert_notes(&project.why(&[]), "unconfirmed", "shop/cart.py of your working tree");
}

#[test]
fn the_projects_neighbours_are_there() {
    let project = Project::shop();
    let cart = BAD.replace('2', "2 if os.path.exists('../here') else 9");
    let culprit =
        project.write("shop/cart.py", format!("import os\n{cart}")).commit("Look outside");
    assert_blames(&project.write("../here", "").why(&[]), &culprit);
}

/// With a stash, staged and unstaged changes, an untracked file, and hooks that would leave a mark.
fn untidy() -> Project {
    let project = Project::shop();
    project.chores(1).break_cart();
    project.write("shop/__init__.py", "# stashed\n").git(&["stash", "-q"]);
    project.write("shop/__init__.py", "# staged\n").git(&["add", "-A"]);
    project.write("shop/__init__.py", "# unstaged\n").write("untracked", "");
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        let path = format!(".git/hooks/{hook}");
        project.write(&path, format!("#!/bin/sh\ntouch {:?}\n", project.root.join("hook-ran")));
        Ran::of(project.command("chmod").args(["+x", &path])).succeeded();
    }
    project
}

#[test]
fn not_a_byte_of_the_repository_changes() {
    let project = untidy();
    let before = files(&project.root);
    assert_eq!(project.why(&[])["verdict"], "confirmed");
    assert!(files(&project.root) == before);
    assert_eq!(fs::read_dir(project.home.path().join("tmp")).unwrap().count(), 0);
}

#[test]
fn ctrl_c_or_a_kill_changes_no_file_and_leaves_nothing_behind() {
    for (signal, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let project = untidy();
        // Only the user's own repository has hooks. In the sandbox, it leaves a daemon that holds a lock, and waits.
        let stall = "import fcntl, os, time\nif not os.path.exists('.git/hooks'):\n    \
                     lock = open(os.environ['HOME'] + '/stalled', 'w')\n    fcntl.flock(lock, fcntl.LOCK_EX)\n    \
                     os.fork() or (os.setsid(), print(file=lock, flush=True))\n    time.sleep(1000)\n";
        let before = files(&project.write("../stalled", "").write("tests/__init__.py", stall).root);
        let mut why = project.why_command(&["--allow-write=../stalled"], &UNITTEST);
        let mut etio = why.stdout(Stdio::null()).spawn().unwrap();
        eventually(|| !project.read("../stalled").is_empty());
        kill_process(Pid::from_child(&etio), signal).unwrap();
        assert_eq!(etio.wait().unwrap().code(), status);

        let lock = fs::File::open(project.home.path().join("stalled")).unwrap();
        eventually(|| lock.try_lock().is_ok());
        eventually(|| fs::read_dir(project.home.path().join("tmp")).unwrap().count() == 0);
        assert!(files(&project.root) == before);
    }
}
