//! Commands that filter the environment, or test an installed copy.

use serde_json::{Value, json};

use crate::project::*;

const CART: &str = "src/shop/cart.py";
const QUICK: [&str; 2] = ["--reruns=0", "--experiments=0"];

fn broken_package(file: &str, text: &str) -> (Project, String) {
    let project = Project::packaged();
    project.write(file, text).commit("Wrap the tests");
    let culprit = project.write(CART, BAD).commit("Hurry");
    project.write("README", "").commit("Describe");
    (project, culprit)
}

#[track_caller]
fn assert_solved(project: &Project, options: &[&str], command: &[&str], culprit: &str) -> Value {
    let mut why = project.why_command(&[&QUICK, options].concat(), command);
    let cause = only_cause(project.with_wrappers(&mut why));
    assert_blames(&cause, culprit);
    assert_eq!([&cause["suspects"][0]["file"], &cause["suspects"][0]["function"]], [CART, "total"]);
    cause
}

#[test]
fn tox_tests_a_copy_in_an_environment_of_its_own() {
    let settings = "[testenv]\npackage = wheel\ndeps = pytest\ncommands = pytest\n";
    let (project, culprit) = broken_package("tox.ini", settings);
    let cause = assert_solved(&project, &[], &["tox", "-e", "py"], &culprit);
    assert_eq!(cause["tests"], json!(["tests/test_cart.py::Cart::test_three"]));
}

#[test]
fn nox_may_give_a_clean_environment() {
    let session = "import nox\n@nox.session(venv_backend='uv')\ndef tests(session):\n    \
                   session.install('pytest', '.')\n    session.run('pytest', include_outer_env=False)\n";
    let (project, culprit) = broken_package("noxfile.py", session);
    assert_solved(&project, &[], &["nox"], &culprit);
}

#[test]
fn uv_installs_each_revision_and_leaves_the_users_environment() {
    let (project, culprit) = broken_package("uv.toml", "no-index = true\n");
    project.sh_with_wrappers("uv sync");
    let before = files(&project.root.join(".venv/lib"));
    assert_solved(&project, &[], &["uv", "run", "python", "-m", "unittest"], &culprit);
    assert!(files(&project.root.join(".venv/lib")) == before);
}

#[test]
fn poetry_makes_no_environment_for_the_checkout() {
    let (project, culprit) = broken_package("poetry.toml", "[keyring]\nenabled = false\n");
    let environments = project.home.path().join("environments");
    project.sh_with_wrappers("poetry config virtualenvs.path $HOME/environments");
    project.sh_with_wrappers("XDG_CONFIG_HOME=$HOME/.config poetry install");
    let before = files(&environments);
    assert_solved(&project, &[], &["poetry", "run", "python", "-m", "unittest"], &culprit);
    assert!(!before.is_empty() && files(&environments) == before);
}

#[test]
fn make_may_set_the_path_of_python_anew() {
    let (project, culprit) =
        broken_package("Makefile", "test:\n\tPYTHONPATH=src python -m unittest\n");
    assert_solved(&project, &[], &["make", "test"], &culprit);
}

#[test]
fn a_command_that_clears_the_environment_is_judged_by_its_exit_status() {
    let project = Project::shop();
    let culprit = project.chores(1).break_cart();
    let python = project.bin.join("python");
    let command = ["env", "-i", python.to_str().unwrap(), "-B", "-m", "unittest"];
    let ran = Ran::of(&mut project.why_command(&[], &command)).says(0, "judged by its exit status");
    assert_blames(&ran.says(0, "container").json()["failures"][0], &culprit);
}
