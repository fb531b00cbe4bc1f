//! Finds the JUnit XML that one launch wrote, and no older file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etio_sandbox::View;
use walkdir::{DirEntry, WalkDir};

use super::xml::Document;
use crate::checkout::Checkout;
use crate::paths::without_dots;
use crate::sources::Roots;

/// The root element of a report begins within this many bytes.
const HEAD_BYTES: u64 = 4096;
const MAX_REPORT_BYTES: u64 = 256 << 20;
/// A file server's clock may be ahead by this much. A file with a later time was not written by
/// this launch.
const CLOCK_SKEW: Duration = Duration::from_secs(5);
/// XML that tests write or copy into these directories is test data.
const DATA_DIRS: [&str; 7] = [
    "__fixtures__",
    "__snapshots__",
    "fixtures",
    "resources",
    "test-data",
    "test_data",
    "testdata",
];
/// Meson always writes a report, but the native runtime handles its tests.
const OTHER_DIRS: [&str; 2] = [".git", "meson-logs"];

/// All paths are absolute, as they are in the user's own run.
pub(super) struct ReportSearch<'a> {
    pub(super) root: &'a Path,
    pub(super) roots: Roots,
    pub(super) checkout: Option<&'a Checkout>,
    /// Every file from before the launch is older than this.
    pub(super) began: SystemTime,
}

/// The XML files that a command names, also within an option or a shell command line.
pub(super) fn named_files(argv: &[OsString], dir: &Path) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for arg in argv.iter().filter_map(|arg| arg.to_str()) {
        let values = arg.split(['=', ':', ',']);
        let parts = arg.split(|character: char| {
            character.is_whitespace() || "=:,;<>&|'\"".contains(character)
        });
        let names = values.chain(parts).filter(|name| is_xml(name.as_ref()));
        files.extend(names.map(|name| without_dots(&dir.join(name))));
    }
    files
}

fn is_xml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
}

impl ReportSearch<'_> {
    /// The new reports at these paths, which may be files or directories.
    pub(super) fn at(&self, paths: &BTreeSet<PathBuf>) -> Vec<(PathBuf, Document)> {
        paths.iter().flat_map(|path| self.beneath(path)).collect()
    }

    /// The new reports anywhere in the project, except test data and copies of the project's own
    /// files.
    pub(super) fn in_project(&self) -> Vec<(PathBuf, Document)> {
        let mut found = self.beneath(self.root);
        found.retain(|(path, _)| {
            let inner = path.strip_prefix(self.root).unwrap_or(path);
            !inner.iter().any(|dir| DATA_DIRS.iter().any(|name| dir == *name))
        });
        if !found.is_empty() {
            let files = self.roots.files(&["xml"]).map(|path| self.roots.versioned.join(path));
            for text in files.filter(|it| !self.is_new(it)).filter_map(|it| text_of_report(&it)) {
                found.retain(|(_, document)| document.text != text);
            }
        }
        found
    }

    fn beneath(&self, top: &Path) -> Vec<(PathBuf, Document)> {
        let shown = self.checkout.map(|checkout| checkout.workspace.path_of(top));
        let Some(stored) = self.roots.locate(shown.as_deref().unwrap_or(top)) else {
            return Vec::new();
        };
        let may_hold_reports = |entry: &DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || !OTHER_DIRS.iter().any(|name| entry.file_name() == *name)
                    && !self.roots.registry.holds_libraries(entry.path(), &View::default())
        };
        let report = |entry: DirEntry| {
            let is_named = entry.depth() == 0;
            if !(is_named || is_xml(entry.path())) || !self.is_new(entry.path()) {
                return None;
            }
            let inner = entry.path().strip_prefix(&stored).ok()?;
            let path = if is_named { top.to_owned() } else { top.join(inner) };
            let name = path.strip_prefix(self.root).unwrap_or(&path).display().to_string();
            Some((path, Document { name, text: text_of_report(entry.path())? }))
        };
        let walk = WalkDir::new(&stored).same_file_system(true).sort_by_file_name();
        walk.into_iter().filter_entry(may_hold_reports).flatten().filter_map(report).collect()
    }

    fn is_new(&self, stored: &Path) -> bool {
        let file = stored.metadata().ok().filter(fs::Metadata::is_file);
        let written = file.and_then(|file| file.modified().ok());
        written.is_some_and(|time| (self.began..SystemTime::now() + CLOCK_SKEW).contains(&time))
    }
}

/// Reads a file if it is JUnit XML.
fn text_of_report(stored: &Path) -> Option<String> {
    stored.is_file().then_some(())?;
    let mut file = File::open(stored).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    let head = etio_text::decode(&bytes);
    let root = head.split('<').skip(1).find(|tag| tag.starts_with(char::is_alphabetic))?;
    if !root.starts_with("testsuite") {
        return None;
    }
    file.take(MAX_REPORT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(etio_text::decode(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_its_report_in_many_ways() {
        for (arg, expected) in [
            ("out/my report.xml", "/p/out/my report.xml"),
            ("--log-junit=../r.xml", "/r.xml"),
            ("--gtest_output=xml:/tmp/r.xml", "/tmp/r.xml"),
            ("bats -F junit test >r.XML; echo", "/p/r.XML"),
        ] {
            assert!(named_files(&[arg.into()], "/p".as_ref()).contains(Path::new(expected)));
        }
    }

    #[test]
    fn stale_files_fixtures_and_their_copies_are_no_reports() {
        let project = etio_process::ScratchDir::new().unwrap();
        let root = project.path();
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        };
        write("stale.xml", "<testsuite name='old'/>");
        write("tests/sample.xml", "<testsuite name='sample'/>");
        write("future.xml", "<testsuite name='future'/>");
        let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
        File::open(root.join("future.xml")).unwrap().set_modified(tomorrow).unwrap();
        let began = etio_sandbox::next_file_time().unwrap();
        write("build/sample.xml", "<testsuite name='sample'/>");
        write("tests/fixtures/made.xml", "<testsuite name='made'/>");
        write("build/config.xml", "<phpunit><testsuites/></phpunit>");
        write(".out/new.xml", "<?xml version='1.0'?>\n<!-- new -->\n<testsuites/>");
        let search = ReportSearch {
            root,
            roots: Roots::at(root, crate::runtimes::registry()),
            checkout: None,
            began,
        };
        let names = Vec::from_iter(search.in_project().into_iter().map(|it| it.1.name));
        assert_eq!(names, [".out/new.xml"]);
        assert!(search.at(&[root.join("stale.xml")].into()).is_empty());
    }
}
