//! etio reads a repository as the user's own git does, under their settings and variables.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::project::{BAD, GOOD, Project, Ran, files};

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A history that was cut in two. `import` starts the second part, with the bug that `cause` brought
/// into the first, and HEAD fixes that bug.
struct Imported {
    project: Project,
    cause: String,
    import: String,
}

impl Imported {
    fn new(init_options: &[&str]) -> Self {
        let project = Project::shop_with(init_options);
        let cause = project.break_cart();
        project.git(&["checkout", "-q", "--orphan", "new"]);
        let import = project.commit("Import");
        project.git(&["branch", "-qD", "main"]);
        project.write("shop/cart.py", GOOD).commit("Fix the total");
        Self { project, cause, import }
    }

    /// Asserts that git's blame, etio's blame and etio's list of commits all lead to this commit.
    #[track_caller]
    fn assert_cause(&self, expected: &str, variables: Variables) {
        let blame = ["blame", "--porcelain", "-L2,2", "HEAD~", "--", "shop/cart.py"];
        let mut git = self.project.command("git");
        let blamed = Ran::of(git.args(blame).envs(variables.iter().copied())).succeeded();
        assert!(blamed.starts_with(expected), "{blamed}");

        let words = ["origin", "--all", "--algorithm=b", "--format=jsonl", "--labels=../labels"];
        assert_eq!(run(&self.project, &words, variables).json()["inducing"][0], expected);
        let labels = self.project.read("../labels");
        let row = labels.lines().find(|row| row.contains("bug-inducing"));
        assert!(row.is_some_and(|row| row.starts_with(expected)), "{labels}");
    }
}

fn run(project: &Project, words: &[&str], variables: Variables) -> Ran {
    Ran::of(project.etio_command(words).envs(variables.iter().copied()))
}

#[test]
fn replace_refs_hold_unless_the_user_switches_them_off() {
    for format in ["--ref-format=files", "--ref-format=reftable"] {
        let history = Imported::new(&[format]);
        let Imported { project, cause, import } = &history;
        project.git(&["replace", "--graft", import, cause]);
        history.assert_cause(cause, &[]);

        history.assert_cause(import, &[("GIT_NO_REPLACE_OBJECTS", "1")]);
        history.assert_cause(import, &[("GIT_REPLACE_REF_BASE", "refs/other/")]);
        history.assert_cause(import, &[("GIT_CONFIG_PARAMETERS", "'core.useReplaceRefs=false'")]);
        project.git(&["config", "--global", "core.useReplaceRefs", "false"]);
        history.assert_cause(import, &[]);
    }
}

#[test]
fn a_replacement_may_be_replaced_in_turn() {
    let history = Imported::new(&[]);
    let Imported { project, cause, import } = &history;
    let between = project.git(&["commit-tree", "-m", "Between", &format!("{import}^{{tree}}")]);
    project.git(&["replace", import, &between]);
    project.git(&["replace", "--graft", &between, cause]);
    history.assert_cause(cause, &[]);
}

#[test]
fn grafts_hold_even_where_replace_refs_do_not() {
    let history = Imported::new(&[]);
    let Imported { project, cause, import } = &history;
    let grafts = format!("# The old history\n{import} {cause}\n");
    project.write("../grafts", &grafts);
    history.assert_cause(import, &[]);
    history.assert_cause(cause, &[("GIT_GRAFT_FILE", "../grafts")]);
    project.write(".git/info/grafts", &grafts);
    history.assert_cause(cause, &[("GIT_NO_REPLACE_OBJECTS", "1")]);
}

/// Puts a `git` on PATH that takes the project for another user's. Only root could use `chown`.
fn disown(project: &mut Project) {
    let real = Ran::of(project.command("sh").args(["-c", "command -v git"])).succeeded();
    let script = format!(
        "#!/bin/sh\n\
         case $PWD in '{}'*) export GIT_TEST_ASSUME_DIFFERENT_OWNER=1 ;; esac\n\
         exec '{}' \"$@\"\n",
        project.root.display(),
        real.trim()
    );
    project.write("../bin/git", script);
    project.bin = project.home.path().join("bin");
    fs::set_permissions(project.bin.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn another_users_repository_is_read_if_safe_directory_names_its_work_tree() {
    let mut project = Project::shop();
    let cause = project.break_cart();
    // The uncommitted fix makes etio add settings of its own to those of the user.
    project.write("shop/cart.py", GOOD);
    disown(&mut project);
    let origin = ["-C", "shop", "origin", "--algorithm=b", "--format=jsonl"];
    project.etio(&origin).says(1, "safe.directory");

    let root = project.root.to_str().unwrap();
    let assert_readable = |variables: Variables| {
        assert_eq!(run(&project, &origin, variables).json()["inducing"][0], cause);
        run(&project, &["changes"], variables).succeeded();
        run(&project, &["diff", "HEAD"], variables).succeeded();
    };
    assert_readable(&[("GIT_CONFIG_PARAMETERS", &format!("'safe.directory={root}'"))]);
    assert_readable(&[
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("GIT_CONFIG_VALUE_0", root),
    ]);
    project.git(&["config", "--global", "safe.directory", root]);
    assert_readable(&[]);
}

#[test]
fn a_filter_from_the_users_variables_is_switched_off_too() {
    let project = Project::shop();
    project.write(".gitattributes", "*.py filter=a=b\n").commit("Filter");
    project.write("shop/cart.py", BAD);
    let variables = [("GIT_CONFIG_PARAMETERS", "'filter.a=b.clean'='touch ../ran; cat'")];
    run(&project, &["origin"], &variables).succeeded();
    assert!(!project.root.join("../ran").exists());
}

#[test]
fn no_inherited_variable_leads_a_write_elsewhere() {
    let project = Project::shop();
    let cause = project.break_cart();
    // For a sparse checkout, etio writes a setting into its scratch repository.
    project.git(&["sparse-checkout", "set", "shop"]);
    project.write("shop/cart.py", GOOD).write("../elsewhere/kept", "");
    let elsewhere = project.home.path().join("elsewhere");
    let before = (files(&project.root), files(&elsewhere));

    let local = project.git(&["rev-parse", "--local-env-vars"]);
    let settings = ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS", "GIT_REPLACE_REF_BASE"];
    let others = ["GIT_TRACE", "GIT_TRACE2_EVENT", "GIT_TRACE_SETUP", "GIT_QUARANTINE_PATH"];
    let mut etio = project.etio_command(&["origin", "--algorithm=b", "--format=jsonl"]);
    for name in local.lines().filter(|name| !settings.contains(name)).chain(others) {
        etio.env(name, elsewhere.join(name));
    }
    let origin: Value = Ran::of(&mut etio).json();
    assert_eq!(origin["inducing"][0], cause);
    assert!((files(&project.root), files(&elsewhere)) == before);
}
