//! What `meson test` logs of its tests, and how it is told which to run.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use etio_runs::Outcome;
use serde::Deserialize;

use super::entry::{Entry, fresh_log, quoted};
use crate::probe::Setting;

/// The next word is their value, and no name of a test.
const OPTIONS: &str = "--gdb-path --logbase --max-lines --maxfail --no-suite --num-processes --repeat \
    --setup --slice --suite --test-args --timeout-multiplier --wrapper -C -j -t";
/// They would keep some of the chosen tests from running.
const CHOOSING_OPTIONS: [&str; 2] = ["--maxfail", "--slice"];

/// A line of `testlog.json`.
#[derive(Deserialize)]
struct Logged {
    /// With its project and its suites in front, in a form that depends on Meson's version.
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
    fn of(dir: &Path, setting: &Setting) -> Self {
        let read = |name: &str| -> Option<Vec<Declared>> {
            let file = setting.roots.locate(dir.join("meson-info").join(name))?;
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

    /// The test's own name, unless another has it too. What is logged changes with the other tests.
    fn id(&self, logged: &str) -> String {
        let is_unique =
            |own: &&Declared| self.0.iter().filter(|it| it.name == own.name).count() == 1;
        self.find(logged).filter(is_unique).map_or(logged, |test| &test.name).to_owned()
    }
}

/// Those that this launch logged in the build directory.
pub(super) fn entries(dir: &Path, setting: &Setting) -> Vec<Entry> {
    let logs = setting.roots.locate(dir.join("meson-logs"));
    // Options change the front of its name.
    let log = logs.and_then(|it| fresh_log(&it, |name| name.ends_with(".json"), setting.began));
    log.map_or(Vec::new(), |log| read(&log, &Declarations::of(dir, setting), dir))
}

fn read(log: &str, declarations: &Declarations, dir: &Path) -> Vec<Entry> {
    let entry = |logged: Logged| {
        let outcome = match &*logged.result {
            "OK" | "EXPECTEDFAIL" => Outcome::Passed,
            "FAIL" | "ERROR" | "UNEXPECTEDPASS" => Outcome::Failed,
            "TIMEOUT" => Outcome::TimedOut,
            _ => Outcome::Skipped,
        };
        let workdir = declarations.find(&logged.name).and_then(|test| test.workdir.clone());
        Entry {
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
    words: &mut Vec<OsString>,
    ids: &BTreeSet<&str>,
    dir: &Path,
    setting: &Setting,
) {
    // Newer versions run nothing if one name is unknown.
    let declarations = Declarations::of(dir, setting);
    let names = ids.iter().filter_map(|id| declarations.find(id)).map(|test| &*test.name);
    select_names(words, &names.collect());
}

fn select_names(words: &mut Vec<OsString>, names: &BTreeSet<&str>) {
    // Newer versions take a name for a pattern, and older ones know no escape.
    let has_pattern = names.iter().any(|name| name.contains(['*', '?', '[']));
    if names.is_empty() || has_pattern || words.get(1).is_none_or(|word| word != "test") {
        return;
    }
    let mut given = words.split_off(2).into_iter();
    while let Some(word) = given.next() {
        let text = word.to_string_lossy().into_owned();
        let value = OPTIONS.split(' ').any(|it| it == text).then(|| given.next()).flatten();
        if text.starts_with('-') && !CHOOSING_OPTIONS.iter().any(|it| text.starts_with(it)) {
            words.extend([word].into_iter().chain(value));
        }
    }
    // What stands before a colon is taken for a subproject.
    let with_project =
        |name: &&str| if name.contains(':') { format!(":{name}") } else { name.to_string() };
    words.extend(names.iter().map(with_project).map(OsString::from));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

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
    fn the_users_choice_of_tests_gives_way() {
        let mut words = split("meson test old -C build --maxfail 1 --slice=1/2 -v other");
        select_names(&mut words, &BTreeSet::from(["a", "b::c"]));
        assert_eq!(words, split("meson test -C build -v a :b::c"));
    }
}
