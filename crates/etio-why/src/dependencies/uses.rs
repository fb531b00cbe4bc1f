//! Measures how closely each installed package is connected to a failure, from the stack, the
//! message and the code that ran.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use etio_record::packages::{Package, PackageManager};
use etio_runs::TestRun;
use regex::Regex;

use super::package_use::PackageUse;
use crate::answer::Reason;
use crate::executor::Suite;

const RAISED_WEIGHT: f64 = 3.0;
const NAMED_WEIGHT: f64 = 2.5;
const STACK_WEIGHT: f64 = 1.0;
const FAILING_LINE_WEIGHT: f64 = 2.0;
/// The weight of a use on a line that no passing test runs.
const LINE_WEIGHT: f64 = 1.0;
const IMPORT_WEIGHT: f64 = 0.05;
/// A package that test code uses is usually a testing tool, which would break all tests alike.
const TEST_CODE_FACTOR: f64 = 0.4;
const MAX_STATEMENT_LINES: usize = 12;

static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{Alphabetic}_$][\w$]*"));
/// Captures the name that a line binds, or `class` for a class, whose methods reach its base
/// classes through `super`.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^[^=(]*?([\w$]+)\s*(?::[^=(]+)?=[^=>]|\bas (\w+):|^\s*(?:export )?(class) ")
});
/// Matches a file and a line, as a compiler or an interpreter prints them.
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r#"([\w./@+-]+\.\w+)(?::|", line )(\d+)"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// One entry for each installed package.
pub(super) fn package_uses(
    test: &TestRun,
    suite: &Suite,
    manager: &dyn PackageManager,
) -> Vec<PackageUse> {
    let uses = vec![PackageUse::default(); manager.installed().len()];
    let mut finder = UseFinder { suite, manager, sources: HashMap::new(), uses };
    finder.add_stack(test);
    finder.add_lines(test);
    finder.add_message(test);
    finder.uses
}

/// Recognizes a failed assertion by the names that the test runners use.
pub(super) fn is_failed_assertion(test: &TestRun) -> bool {
    test.failure.as_ref().is_some_and(|it| {
        it.kind.contains("Assertion") || it.kind == "Failed" || it.message.starts_with("assertion")
    })
}

struct UseFinder<'a> {
    suite: &'a Suite<'a>,
    manager: &'a dyn PackageManager,
    /// Keyed by the path from the project's root.
    sources: HashMap<String, SourceImports>,
    uses: Vec<PackageUse>,
}

impl UseFinder<'_> {
    fn owner_of(&self, file: &Path) -> Option<usize> {
        let depth = |package: &Package| {
            let holding = package.paths.iter().filter(|path| file.starts_with(path));
            holding.map(|path| path.iter().count()).max()
        };
        let packages = self.manager.installed().iter().enumerate();
        packages.filter_map(|(at, it)| Some((depth(it)?, at))).max().map(|it| it.1)
    }

    fn add_stack(&mut self, test: &TestRun) {
        // The library that raises a failed assertion only reports the wrong value, and is not its
        // cause.
        let is_assertion = is_failed_assertion(test);
        let frames = self.suite.recording.metadata.library_frames.get(&test.id);
        let files = frames.into_iter().flatten().filter(|_| !is_assertion);
        let owners = Vec::from_iter(files.filter_map(|file| self.owner_of(file)));
        for &owner in owners.iter().filter(|owner| owners.last() != Some(owner)) {
            self.uses[owner].add(Some(Reason::OnTheStack), STACK_WEIGHT);
        }
        if let Some(&owner) = owners.last() {
            self.uses[owner].add(Some(Reason::RaisedTheError), RAISED_WEIGHT);
        }
        if let Some(frame) = test.stack().last() {
            let path = &self.suite.recording.runs.file_of(frame.function).path;
            self.add_line(path, frame.line, Reason::UsedByTheFailingLine, FAILING_LINE_WEIGHT);
        }
    }

    fn add_lines(&mut self, test: &TestRun) {
        let runs = &self.suite.recording.runs;
        let mut passing_tests = HashMap::new();
        for line in runs.traces(test).flat_map(|trace| &trace.lines) {
            if !runs.function(line.function).is_initializer {
                passing_tests.insert((line.function, line.line), 0_u32);
            }
        }
        for line in runs.passing().flat_map(|test| &test.trace.lines) {
            passing_tests.entry((line.function, line.line)).and_modify(|count| *count += 1);
        }
        for ((function, line), count) in passing_tests {
            let weight = LINE_WEIGHT / f64::from(1 + count).sqrt();
            self.add_line(&runs.file_of(function).path, line, Reason::UsedByTheTest, weight);
        }
        for file in &runs.files {
            self.read(&file.path);
        }
    }

    /// Without a known runner, the stack or the compiler's error is in the command's output.
    fn add_message(&mut self, test: &TestRun) {
        let Suite { command, recording, .. } = self.suite;
        let mut text = test.failure.as_ref().map_or(String::new(), |it| it.message.clone());
        if recording.has_no_runner() {
            text += &recording.ended.output;
        }
        for found in PLACE.captures_iter(&text) {
            let file = command.dir().join(&found[1]);
            let line = found[2].parse().unwrap_or(0);
            let file = if file.exists() { file } else { command.root().join(&found[1]) };
            if let Some(owner) = self.owner_of(&file) {
                self.uses[owner].add(Some(Reason::NamedInTheMessage), NAMED_WEIGHT);
            } else if let Some(path) = file.strip_prefix(command.root()).ok().and_then(Path::to_str)
            {
                self.add_line(path, line, Reason::UsedByTheFailingLine, FAILING_LINE_WEIGHT);
            }
        }
        for (package, uses) in self.manager.installed().iter().zip(&mut self.uses) {
            if package.modules.iter().chain([&package.name]).any(|name| is_named_in(&text, name)) {
                uses.add(Some(Reason::NamedInTheMessage), NAMED_WEIGHT);
            }
        }
    }

    fn add_line(&mut self, path: &str, line: u32, reason: Reason, weight: f64) {
        self.read(path);
        let factor = if self.suite.test_code.contains(path) { TEST_CODE_FACTOR } else { 1.0 };
        for package in self.sources[path].packages_in_statement(line) {
            self.uses[package].add(Some(reason), weight * factor);
        }
    }

    fn read(&mut self, path: &str) {
        if !self.sources.contains_key(path) {
            let bytes = std::fs::read(self.suite.command.root().join(path)).unwrap_or_default();
            let source = SourceImports::new(&etio_text::decode(&bytes), self.manager);
            for &package in &source.imported {
                self.uses[package].add(None, IMPORT_WEIGHT);
                self.uses[package].is_imported_by_product |= !self.suite.test_code.contains(path);
            }
            self.sources.insert(path.to_owned(), source);
        }
    }
}

/// The indexes of the installed packages that this code imports, each with the names that it binds.
pub(super) fn imported_by(code: &str, manager: &dyn PackageManager) -> Vec<(usize, Vec<String>)> {
    let mut imported = Vec::new();
    for import in manager.imports(code) {
        let packages = manager.installed().iter().enumerate();
        let mut owners = packages.filter(|it| it.1.modules.iter().any(|it| import.is_of(it)));
        let owner = owners.clone().find(|it| it.1.is_direct).or_else(|| owners.next());
        imported.extend(owner.map(|it| (it.0, import.names.clone())));
    }
    imported
}

/// The indexes of the packages that some lines import, or use through the imports of the `whole`
/// code.
pub(super) fn used_by(lines: &str, whole: &str, manager: &dyn PackageManager) -> BTreeSet<usize> {
    let source = SourceImports::new(whole, manager);
    let imported = imported_by(lines, manager).into_iter().map(|it| it.0);
    imported.chain(packages_in(lines, &source.names)).collect()
}

struct SourceImports {
    lines: Vec<String>,
    imported: HashSet<usize>,
    /// The packages that each name stands for, or got its value from.
    names: HashMap<String, HashSet<usize>>,
}

impl SourceImports {
    fn new(text: &str, manager: &dyn PackageManager) -> Self {
        Self::with_imports(text, imported_by(text, manager))
    }

    fn with_imports(text: &str, imports: Vec<(usize, Vec<String>)>) -> Self {
        let imported = HashSet::from_iter(imports.iter().map(|it| it.0));
        let mut names: HashMap<String, HashSet<usize>> = HashMap::new();
        for (package, bound) in imports {
            for name in bound {
                names.entry(name).or_default().insert(package);
            }
        }
        let lines = Vec::from_iter(text.lines().filter(|_| !imported.is_empty()).map(String::from));
        let mut derived: HashMap<String, HashSet<usize>> = HashMap::new();
        for line in &lines {
            let Some(found) = BINDING.captures(line) else { continue };
            let name = found.get(1).or(found.get(2)).map_or("super", |it| it.as_str());
            derived.entry(name.to_owned()).or_default().extend(packages_in(line, &names));
        }
        for (name, packages) in derived {
            names.entry(name).or_insert(packages);
        }
        Self { lines, imported, names }
    }

    /// A statement continues for as long as a parenthesis is open.
    fn packages_in_statement(&self, line: u32) -> HashSet<usize> {
        let mut packages = HashSet::new();
        let mut depth = 0;
        let lines = self.lines.iter().skip(line.saturating_sub(1) as usize);
        for line in lines.take(MAX_STATEMENT_LINES) {
            packages.extend(packages_in(line, &self.names));
            depth += line.matches('(').count() as i64 - line.matches(')').count() as i64;
            if depth <= 0 || line.trim_end().ends_with('{') {
                break;
            }
        }
        packages
    }
}

fn packages_in(line: &str, names: &HashMap<String, HashSet<usize>>) -> Vec<usize> {
    NAME.find_iter(line).filter_map(|name| names.get(name.as_str())).flatten().copied().collect()
}

/// Many packages are named after an ordinary word, so the name must be quoted or start a path.
fn is_named_in(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let before = text[..start].chars().next_back();
        let after = &text[start + name.len()..];
        let is_within_a_name = before.is_some_and(|it| it.is_alphanumeric() || "-_.".contains(it));
        let is_quoted = before.is_some_and(|it| "'\"`".contains(it) && after.starts_with(it));
        let rest = after.strip_prefix("::").or(after.strip_prefix(['.', '/']));
        !is_within_a_name
            && (is_quoted || rest.is_some_and(|it| it.starts_with(char::is_alphabetic)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_used_through_its_names_and_what_is_made_of_them() {
        let text = "class Client(web.Client):\n  def __init__(self):\n    super().__init__(\n      \
                    parse(1))\n    self.clock: Clock = time.start()\n    self.clock.stop()\n    pass";
        let imports = ["web", "parse", "time"].into_iter().map(|name| vec![name.to_owned()]);
        let source = SourceImports::with_imports(text, imports.enumerate().collect());
        let used = |line| Vec::from_iter(BTreeSet::from_iter(source.packages_in_statement(line)));
        assert_eq!([3, 6, 7].map(used), [vec![0, 1], vec![2], vec![]]);
    }

    #[test]
    fn a_plain_word_in_a_message_names_no_package() {
        for (text, expected) in [
            ("cannot import name 'quote' from 'once.urls'", true),
            ("could not compile `once` (lib)", true),
            ("expected `once::Cell`", true),
            ("it was called once. That is too seldom", false),
            ("no module 'at_once'", false),
        ] {
            assert_eq!(is_named_in(text, "once"), expected, "{text}");
        }
    }
}
