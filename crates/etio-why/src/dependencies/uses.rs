//! How near each installed package is to a failure, by the stack, the message and the code that ran.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use etio_record::packages::{Package, PackageManager};
use etio_runs::TestRun;
use regex::Regex;

use super::Reason;
use crate::executor::Suite;

const RAISED: f64 = 3.0;
const NAMED: f64 = 2.5;
const ON_THE_STACK: f64 = 1.0;
const ON_THE_FAILING_LINE: f64 = 2.0;
/// For a line that no passing test runs.
const ON_A_LINE: f64 = 1.0;
const IMPORTED: f64 = 0.05;
/// What test code uses is mostly a tool for testing, which would break all tests alike.
const TEST_CODE_FACTOR: f64 = 0.4;
const MAX_STATEMENT_LINES: usize = 12;

static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{Alphabetic}_$][\w$]*"));
/// The name that a line binds, or `class` for a class, whose methods reach its bases by `super`.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^[^=(]*?([\w$]+)\s*(?::[^=(]+)?=[^=>]|\bas (\w+):|^\s*(?:export )?(class) ")
});
/// As a compiler or an interpreter prints it.
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r#"([\w./@+-]+\.\w+)(?::|", line )(\d+)"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[derive(Clone, Debug, Default)]
pub(super) struct Use {
    /// The strongest of each kind.
    weights: BTreeMap<Option<Reason>, f64>,
    pub(super) is_imported_by_product: bool,
}

impl Use {
    fn add(&mut self, reason: Option<Reason>, weight: f64) {
        let known = self.weights.entry(reason).or_default();
        *known = known.max(weight);
    }

    pub(super) fn weight(&self) -> f64 {
        self.weights.values().sum()
    }

    pub(super) fn reasons(&self) -> BTreeSet<Reason> {
        self.weights.keys().flatten().copied().collect()
    }
}

/// One for each installed package.
pub(super) fn of(test: &TestRun, suite: &Suite, manager: &dyn PackageManager) -> Vec<Use> {
    let uses = vec![Use::default(); manager.installed().len()];
    let mut finder = Finder { suite, manager, sources: HashMap::new(), uses };
    finder.add_stack(test);
    finder.add_lines(test);
    finder.add_message(test);
    finder.uses
}

/// The kinds are those of the runners.
pub(super) fn is_failed_assertion(test: &TestRun) -> bool {
    test.failure.as_ref().is_some_and(|it| {
        it.kind.contains("Assertion") || it.kind == "Failed" || it.message.starts_with("assertion")
    })
}

struct Finder<'a> {
    suite: &'a Suite<'a>,
    manager: &'a dyn PackageManager,
    /// By their paths from the root.
    sources: HashMap<String, Source>,
    uses: Vec<Use>,
}

impl Finder<'_> {
    fn owner_of(&self, file: &Path) -> Option<usize> {
        let depth = |package: &Package| {
            let holding = package.paths.iter().filter(|path| file.starts_with(path));
            holding.map(|path| path.iter().count()).max()
        };
        let packages = self.manager.installed().iter().enumerate();
        packages.filter_map(|(at, it)| Some((depth(it)?, at))).max().map(|it| it.1)
    }

    fn add_stack(&mut self, test: &TestRun) {
        // What raises a failed assertion only reports the wrong value.
        let is_assertion = is_failed_assertion(test);
        let frames = self.suite.recording.metadata.library_frames.get(&test.id);
        let files = frames.into_iter().flatten().filter(|_| !is_assertion);
        let owners = Vec::from_iter(files.filter_map(|file| self.owner_of(file)));
        for &owner in owners.iter().filter(|owner| owners.last() != Some(owner)) {
            self.uses[owner].add(Some(Reason::OnTheStack), ON_THE_STACK);
        }
        if let Some(&owner) = owners.last() {
            self.uses[owner].add(Some(Reason::RaisedTheError), RAISED);
        }
        if let Some(frame) = test.stack().last() {
            let path = &self.suite.recording.runs.file_of(frame.function).path;
            self.add_line(path, frame.line, Reason::UsedByTheFailingLine, ON_THE_FAILING_LINE);
        }
    }

    fn add_lines(&mut self, test: &TestRun) {
        let runs = &self.suite.recording.runs;
        let mut passing_tests = HashMap::new();
        let fixtures = test.setups.iter().map(|&setup| &runs.setups[setup as usize].trace);
        for line in fixtures.chain([&test.trace]).flat_map(|trace| &trace.lines) {
            if !runs.function(line.function).is_initializer {
                passing_tests.insert((line.function, line.line), 0_u32);
            }
        }
        for line in runs.passing().flat_map(|test| &test.trace.lines) {
            passing_tests.entry((line.function, line.line)).and_modify(|count| *count += 1);
        }
        for ((function, line), count) in passing_tests {
            let weight = ON_A_LINE / f64::from(1 + count).sqrt();
            self.add_line(&runs.file_of(function).path, line, Reason::UsedByTheTest, weight);
        }
        for file in &runs.files {
            self.read(&file.path);
        }
    }

    /// With no runner, the stack or the compiler's error is in the command's output.
    fn add_message(&mut self, test: &TestRun) {
        let Suite { command, recording, .. } = self.suite;
        let mut text = test.failure.as_ref().map_or(String::new(), |it| it.message.clone());
        if recording.has_no_runner() {
            text += &recording.ended.output;
        }
        for found in PLACE.captures_iter(&text) {
            let (file, line) = (command.dir().join(&found[1]), found[2].parse().unwrap_or(0));
            let file = if file.exists() { file } else { command.root().join(&found[1]) };
            if let Some(owner) = self.owner_of(&file) {
                self.uses[owner].add(Some(Reason::NamedInTheMessage), NAMED);
            } else if let Some(path) = file.strip_prefix(command.root()).ok().and_then(Path::to_str)
            {
                self.add_line(path, line, Reason::UsedByTheFailingLine, ON_THE_FAILING_LINE);
            }
        }
        for (package, uses) in self.manager.installed().iter().zip(&mut self.uses) {
            if package.modules.iter().chain([&package.name]).any(|name| is_named_in(&text, name)) {
                uses.add(Some(Reason::NamedInTheMessage), NAMED);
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
            let source = Source::new(&etio_text::decode(&bytes), self.manager);
            for &package in &source.imported {
                self.uses[package].add(None, IMPORTED);
                self.uses[package].is_imported_by_product |= !self.suite.test_code.contains(path);
            }
            self.sources.insert(path.to_owned(), source);
        }
    }
}

/// The places among the installed packages of those that this code imports, each with its names there.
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

/// The places of the packages that some lines import, or use by the imports of the `whole` code.
pub(super) fn used_by(lines: &str, whole: &str, manager: &dyn PackageManager) -> BTreeSet<usize> {
    let source = Source::new(whole, manager);
    let imported = imported_by(lines, manager).into_iter().map(|it| it.0);
    imported.chain(packages_in(lines, &source.names)).collect()
}

struct Source {
    lines: Vec<String>,
    imported: HashSet<usize>,
    /// The packages that each name stands for, or got its value from.
    names: HashMap<String, HashSet<usize>>,
}

impl Source {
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

    /// The statement goes on for as long as a round bracket is open.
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

/// Many packages have a plain word for a name, so it must be quoted or begin a path.
fn is_named_in(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let (before, after) = (text[..start].chars().next_back(), &text[start + name.len()..]);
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
        let source = Source::with_imports(text, imports.enumerate().collect());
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
