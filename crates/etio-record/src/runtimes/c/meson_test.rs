//! Reads the log of `meson test`, and tells it which tests to run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use etio_runs::Outcome;
use serde::Deserialize;

use super::logged_test::{LoggedTest, fresh_log, quoted};
use crate::launch::LaunchContext;

/// The options that take a value, which must not be mistaken for a test name.
const OPTIONS: &str = "--gdb-path --logbase --max-lines --maxfail --no-suite --num-processes --repeat \
    --setup --slice --suite --test-args --timeout-multiplier --wrapper -C -j -t";
/// These options would keep some of the selected tests from running.
const FILTER_OPTIONS: [&str; 2] = ["--maxfail", "--slice"];

/// A line of `testlog.json`.
#[derive(Deserialize)]
struct Logged {
    /// The name, prefixed with the project and the suites in a form that depends on Meson's
    /// version.
    name: String,
    result: String,
    duration: Option<f64>,
    command: Option<Vec<String>>,
    stdout: Option<String>,
    stderr: Option<String>,
}

/// An item of `intro-tests.json`.
#[derive(Deserialize)]
struct Declared {
    name: String,
    workdir: Option<PathBuf>,
}

/// The tests that a build has.
struct Declarations(Vec<Declared>);

impl Declarations {
    fn of(dir: &Path, context: &LaunchContext) -> Self {
        let read = |name: &str| -> Option<Vec<Declared>> {
            let file = context.roots.locate(dir.join("meson-info").join(name))?;
            serde_json::from_slice(&fs::read(file).ok()?).ok()
        };
        let files = ["intro-tests.json", "intro-benchmarks.json"];
        Self(files.into_iter().filter_map(read).flatten().collect())
    }

    fn find(&self, logged: &str) -> Option<&Declared> {
        let fits = |test: &&Declared| {
            let front = logged.strip_suffix(&test.name);
            front.is_some_and(|it| it.is_empty() || it.ends_with(" / ") || it.ends_with(':'))
        };
        self.0.iter().filter(fits).max_by_key(|test| test.name.len())
    }

    /// The test's declared name, unless another test shares it. The logged name is a poorer id,
    /// because it changes with the other tests of the build.
    fn id(&self, logged: &str) -> String {
        let is_unique =
            |declared: &&Declared| self.0.iter().filter(|it| it.name == declared.name).count() == 1;
        self.find(logged).filter(is_unique).map_or(logged, |test| &test.name).to_owned()
    }
}

/// The tests that this launch logged in the build directory.
pub(super) fn entries(dir: &Path, context: &LaunchContext) -> Vec<LoggedTest> {
    let logs = context.roots.locate(dir.join("meson-logs"));
    // Some options change the stem of the log's name, so only its extension is checked.
    let log = logs.and_then(|it| fresh_log(&it, |name| name.ends_with(".json"), context.began));
    log.map_or(Vec::new(), |log| read(&log, &Declarations::of(dir, context), dir))
}

fn read(log: &str, declarations: &Declarations, dir: &Path) -> Vec<LoggedTest> {
    let entry = |logged: Logged| {
        let outcome = match &*logged.result {
            "OK" | "EXPECTEDFAIL" => Outcome::Passed,
            "FAIL" | "ERROR" | "UNEXPECTEDPASS" => Outcome::Failed,
            "TIMEOUT" => Outcome::TimedOut,
            _ => Outcome::Skipped,
        };
        let workdir = declarations.find(&logged.name).and_then(|test| test.workdir.clone());
        LoggedTest {
            name: declarations.id(&logged.name),
            outcome,
            is_superseded: false,
            output: [logged.stdout, logged.stderr].map(Option::unwrap_or_default).join("\n"),
            milliseconds: (logged.duration.unwrap_or_default() * 1000.0) as u64,
            dir: workdir.unwrap_or(dir.to_owned()),
            command: quoted(&logged.command.unwrap_or_default()),
        }
    };
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).map(entry).collect()
}

pub(super) fn select(
    argv: &mut Vec<OsString>,
    ids: &BTreeSet<&str>,
    dir: &Path,
    context: &LaunchContext,
) {
    // Newer versions of Meson run nothing if one name is unknown.
    let declarations = Declarations::of(dir, context);
    let names = ids.iter().filter_map(|id| declarations.find(id)).map(|test| &*test.name);
    select_names(argv, &names.collect());
}

fn select_names(argv: &mut Vec<OsString>, names: &BTreeSet<&str>) {
    // Newer versions of Meson treat a name as a pattern, and older ones have no way to escape it.
    let has_pattern = names.iter().any(|name| name.contains(['*', '?', '[']));
    if names.is_empty() || has_pattern || argv.get(1).is_none_or(|arg| arg != "test") {
        return;
    }
    let mut given = argv.split_off(2).into_iter();
    while let Some(arg) = given.next() {
        let text = arg.to_string_lossy().into_owned();
        let value = OPTIONS.split(' ').any(|it| it == text).then(|| given.next()).flatten();
        if text.starts_with('-') && !FILTER_OPTIONS.iter().any(|it| text.starts_with(it)) {
            argv.extend([arg].into_iter().chain(value));
        }
    }
    // Meson reads the text before a colon as a subproject, so such a name gets an empty one.
    let with_project =
        |name: &&str| if name.contains(':') { format!(":{name}") } else { name.to_string() };
    argv.extend(names.iter().map(with_project).map(OsString::from));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argv::split;

    #[test]
    fn a_test_goes_by_its_own_name_in_each_form_of_the_log() {
        let declared = |name: &str| Declared { name: name.to_owned(), workdir: None };
        let declarations = Declarations(["adds", "io / adds", "same", "same"].map(declared).into());
        for (logged, id) in [
            ("adds", "adds"),
            ("p:unit / adds", "adds"),
            ("unit - p:adds", "adds"),
            ("p / io / adds", "io / adds"),
            ("p:unit / same", "p:unit / same"),
        ] {
            assert_eq!(declarations.id(logged), id);
        }
    }

    #[test]
    fn the_selection_replaces_the_users_filter() {
        let mut argv = split("meson test old -C build --maxfail 1 --slice=1/2 -v other");
        select_names(&mut argv, &BTreeSet::from(["a", "b::c"]));
        assert_eq!(argv, split("meson test -C build -v a :b::c"));
    }
}
