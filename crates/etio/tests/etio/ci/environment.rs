//! Causes outside the repository, and the commits that choose them.

use super::differences;
use crate::project::*;

const IN_VENV: [&str; 3] = [".venv/bin/python", "-m", "unittest"];

/// It goes into the home directory. This gives the name of its file.
fn add_wheel(project: &Project, name: &str, version: u32, code: &str) -> String {
    let (dir, wheel) =
        (format!("../{name}{version}"), format!("{name}-{version}-py3-none-any.whl"));
    let about = format!("{dir}/{name}-{version}.dist-info");
    project
        .write(format!("{dir}/{name}.py"), code)
        .write(
            format!("{about}/METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"),
        )
        .write(
            format!("{about}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        .write(format!("{about}/RECORD"), format!("{name}.py,,\n"))
        .sh(&format!("cd {dir}; python -m zipfile -c ../{wheel} *"));
    wheel
}

/// The cart takes its limit from a package, whose version 2 lowers it. Version 1 is installed.
fn shop_with_package() -> Project {
    let project = Project::shop();
    for (version, most) in [(1, 9), (2, 2)] {
        add_wheel(&project, "limits", version, &format!("MOST = {most}\n"));
    }
    let code = "import limits\ndef total(prices):\n    return sum(prices[:limits.MOST])\n";
    project.write("shop/cart.py", code).write(".gitignore", ".venv\n");
    project.write("requirements.txt", "limits==1\n").commit("Take the limit from a package");
    project.sh_with_wrappers(&format!("uv venv -q; {INSTALL}"));
    project
}

const INSTALL: &str = "uv pip install -q --no-index -f ~ -r requirements.txt";

#[test]
fn a_saved_record_tells_which_package_changed() {
    let project = shop_with_package();
    assert_eq!(project.record(&[], &IN_VENV).0.versions["limits"], "1");
    project.chores(2).sh_with_wrappers("uv pip install -q --no-index -f ~ limits==2");
    let cause = only_cause(&mut project.why_command(&["--good", "../runs"], &IN_VENV));
    assert_notes(&cause, "environment", "the revision given as good");
    assert_eq!(differences(&cause), ["limits 1 2"]);
    let text = project.etio(&[&["why", "--good=../runs", "--"][..], &IN_VENV].concat()).succeeded();
    assert!(text.contains("limits 1 → 2"), "{text}");
    assert!(project.bisected(&IN_VENV.join(" ")).is_some());

    project.write("shop/__init__.py", "# changed").record(&[], &IN_VENV);
    project
        .etio(&["why", "--good=../runs", "--", "true"])
        .says(1, "not recorded at a clean commit");
}

#[test]
fn a_run_that_etio_has_seen_pass_tells_which_package_changed() {
    let project = shop_with_package();
    project.write("requirements.txt", "limits\n").commit("Take any version");
    project.etio(&[&["why", "--"][..], &IN_VENV].concat()).succeeded();
    project.chores(2).sh_with_wrappers("uv pip install -q --no-index -f ~ limits==2");
    let cause = only_cause(&mut project.why_command(&[], &IN_VENV));
    assert_notes(&cause, "environment", "where etio has seen it pass");
    assert_eq!(differences(&cause), ["limits 1 2"]);
}

#[test]
fn a_commit_since_a_run_that_passed_is_still_found() {
    let project = shop_with_package();
    project.etio(&[&["why", "--"][..], &IN_VENV].concat()).succeeded();
    project.write("requirements.txt", "limits==2\n").sh_with_wrappers(INSTALL);
    project.replace("shop/cart.py", "limits.MOST", "limits.MOST * 9").commit("Migrate");
    let culprit = project.chores(1).replace("shop/cart.py", " * 9", "").commit("Simplify");
    assert_blames(&only_cause(&mut project.why_command(&[], &IN_VENV)), &culprit);
}

/// Its 40 commits are three days apart, and each changes code that the test runs. The installed release
/// lacks the name that the cart uses.
fn shop_with_long_history(edit: impl Fn(&Project, u32)) -> Project {
    let project = shop_with_package();
    project.git(&["checkout", "-q", "--orphan", "dated"]);
    project.write("requirements.txt", "limits\n");
    project.replace("shop/cart.py", "import limits", "import limits; EDITION = 0");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    for number in 1..=40 {
        let [old, new] = [number - 1, number].map(|it| format!("EDITION = {it}"));
        edit(project.replace("shop/cart.py", &old, &new), number);
        let time = now - u64::from(40 - number) * 3 * 86_400;
        project.sh(&format!(
            "git add -A; GIT_COMMITTER_DATE='{time} +0000' git commit -qm 'Edition {number}'"
        ));
    }
    add_wheel(&project, "limits", 3, "HIGHEST = 9\n");
    project.sh_with_wrappers("uv pip install -q --no-index -f ~ limits==3");
    project
}

#[test]
fn a_test_that_was_red_for_weeks_needs_few_revisions() {
    let project = shop_with_long_history(|_, _| {});
    let answer = Ran::of(&mut project.why_command(&[], &IN_VENV)).json();
    let cause = &answer["failures"][0];
    assert_notes(cause, "environment", "people kept committing");
    assert_eq!(differences(cause), ["limits ? 3"]);
    assert!(answer["launches"].as_u64().is_some_and(|it| it < 20), "{answer:#}");
}

#[test]
fn a_short_pass_during_weeks_of_failures_is_not_missed() {
    let project = shop_with_long_history(|project, number| match number {
        36 => drop(project.write("shop/__init__.py", "import limits\nlimits.MOST = 9\n")),
        37 => drop(project.write("shop/__init__.py", "")),
        _ => {}
    });
    let culprit = project.git(&["rev-parse", "HEAD~3"]);
    assert_blames(&only_cause(&mut project.why_command(&[], &IN_VENV)), culprit.trim());
}

#[test]
fn two_packages_that_only_fail_together_are_named_and_a_yanked_release_is_not() {
    let project = Project::shop();
    for name in ["left", "right"] {
        let link = |version| {
            let wheel = add_wheel(&project, name, version, &format!("RELEASE = {version}\n"));
            let mark = if version == 3 { " data-yanked" } else { "" };
            format!("<a href='../../{wheel}'{mark}>{wheel}</a>\n")
        };
        project.write(format!("../index/{name}/index.html"), String::from_iter((1..=5).map(link)));
    }
    let code = "import left, right\ndef total(prices):\n    \
                return sum(prices) if left.RELEASE < 3 or right.RELEASE < 5 else 0\n";
    project.write("shop/cart.py", code).write(".gitignore", ".venv\n");
    project.write("requirements.txt", "left==1\nright==1\n").commit("Use two packages");
    project.sh_with_wrappers("uv venv -q; uv pip install -q --no-index -f ~ left==5 right==5");
    let mut why = project.why_command(&["--dependencies", "--good=HEAD"], &IN_VENV);
    let index = format!("file://{}/index", project.home.path().display());
    let cause = only_cause(project.with_wrappers(&mut why).env("UV_DEFAULT_INDEX", index));
    let mut found = differences(&cause);
    found.sort();
    assert_eq!(found, ["left 1 5, confirmed from 4", "right 1 5, confirmed from 5"], "{cause:#}");
    assert_eq!(cause["fail_only_together"], true);
}

#[test]
fn a_commit_to_the_lock_file_is_found_with_its_package_and_no_setup() {
    let project = shop_with_package();
    project.git(&["switch", "-qc", "upgrade"]);
    let culprit = project.write("requirements.txt", "limits==2\n").commit("Upgrade");
    project.git(&["switch", "-q", "main"]);
    let merge = project.chores(1).merge("upgrade", "Merge the upgrade");
    project.sh_with_wrappers(INSTALL);
    let before = files(&project.root.join(".venv"));
    let why = |options: &[&str]| {
        let mut why = project.why_command(&[&["--dependencies"], options].concat(), &IN_VENV);
        only_cause(project.with_wrappers(&mut why).env("UV_FIND_LINKS", project.home.path()))
    };
    let cause = why(&["--good=HEAD~2"]);
    assert_blames(&cause, &culprit);
    assert_eq!(cause["culprit"]["landed_as"], merge);
    assert_eq!(hunks(&cause), ["requirements.txt:1"]);
    assert_eq!(differences(&cause), ["limits 1 2, confirmed from 2"]);

    let unconfined = why(&["--good=HEAD~2", "--no-sandbox"]);
    assert_notes(&unconfined, "environment", "an install could change your own packages");
    assert!(files(&project.root.join(".venv")) == before);
}

#[test]
fn a_commit_to_the_lock_file_is_found_without_touching_the_users_packages() {
    let project = shop_with_package();
    let culprit = project.chores(1).write("requirements.txt", "limits==2\n").commit("Upgrade");
    project.chores(1).sh_with_wrappers(INSTALL);
    let good = ["--good", "HEAD~3"];
    let cause = only_cause(&mut project.why_command(&good, &IN_VENV));
    assert_notes(&cause, "environment", "--setup 'pip install -r requirements.txt'");

    let before = files(&project.root.join(".venv"));
    let cause = only_cause(
        project.with_wrappers(&mut project.why_command(&["--setup", INSTALL], &IN_VENV)),
    );
    assert_blames(&cause, &culprit);
    assert_eq!(hunks(&cause), ["requirements.txt:1"]);
    assert!(files(&project.root.join(".venv")) == before);
    project.assert_bisection_misses(&IN_VENV.join(" "), &culprit);
}

#[test]
fn a_setup_can_install_into_an_interpreter_with_no_environment() {
    let project = Project::shop();
    let culprit = project.break_cart();
    let python = project.sh("python -c 'import sys; print(sys._base_executable, end=\"\")'");
    let packages = "import sysconfig; print(sysconfig.get_path(\"purelib\"), end=\"\")";
    // It fails unless the directory can be written to, and is one that the interpreter imports from.
    let setup = format!(
        "touch \"$({python} -c '{packages}')/etio_test.py\" && {python} -c 'import etio_test'"
    );
    let mut why = project.why_command(&["--setup", &setup], &[&python, "-m", "unittest"]);
    assert_blames(&only_cause(&mut why), &culprit);
    assert_eq!(Ran::of(project.command(&python).args(["-c", "import etio_test"])).status, Some(1));
}

#[test]
fn a_script_that_activates_the_users_environment_installs_elsewhere() {
    let project = shop_with_package();
    project.sh_with_wrappers("rm -r .venv; uv venv -q ../outside");
    let script = format!(". ~/outside/bin/activate; {INSTALL}; python -m unittest");
    project.write("ci.sh", script).commit("Script");
    project.write("requirements.txt", "limits==2\n").commit("Upgrade");
    let mut why = project.why_command(&["--good=HEAD~"], &["sh", "ci.sh"]);
    only_cause(project.with_wrappers(&mut why));
    assert_eq!(project.read("../outside/lib/python3.12/site-packages/limits.py"), "MOST = 2\n");
}

#[test]
fn a_commit_is_not_blamed_for_pinned_versions_that_are_not_installed() {
    for (pins, code, advice) in [
        (
            "limits==3\n",
            "import limits\ndef total(prices):\n    return limits.add(prices)\n",
            "you have 1",
        ),
        ("limits==1\nsums==1\n", "from sums import total\n", "sums 1, and it is not installed"),
    ] {
        let project = shop_with_package();
        project.write("requirements.txt", pins).write("shop/cart.py", code).commit("Upgrade");
        let cause = only_cause(&mut project.why_command(&[], &IN_VENV));
        assert_notes(&cause, "unconfirmed", advice);
    }
}
