//! The built-in filter.

use std::ops::RangeInclusive;

use etio_syntax::Language;
use etio_text::LineDiff;
use regex::Regex;
use wildmatch::WildMatch;

use super::Filter;
use crate::{FilePair, Header, Presence};

/// Selects the revisions and files to analyse. The default selects every changed source file.
#[derive(Clone, Debug)]
pub struct Criteria {
    pub fixes_only: bool,
    pub message: Option<Regex>,
    /// The allowed commit times, in seconds since 1970.
    pub times: RangeInclusive<i64>,
    /// If not empty, a file must be one of these or lie below one. `*` and `?` are wildcards.
    pub paths: Vec<String>,
    pub excluded_paths: Vec<String>,
    /// If not empty, a file must be in one of these languages.
    pub languages: Vec<&'static Language>,
    pub skips_tests: bool,
    /// Whether to analyse added and removed files, treating all their code as inserted or deleted.
    pub takes_whole_files: bool,
    /// Whether a revision must change a test too.
    pub needs_tests: bool,
    /// The allowed number of files in a revision that meet the criteria above. `hunks` limits the
    /// total number of hunks in those files.
    pub files: RangeInclusive<usize>,
    pub hunks: RangeInclusive<usize>,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            fixes_only: false,
            message: None,
            times: i64::MIN..=i64::MAX,
            paths: Vec::new(),
            excluded_paths: Vec::new(),
            languages: Vec::new(),
            skips_tests: false,
            takes_whole_files: false,
            needs_tests: false,
            files: 0..=usize::MAX,
            hunks: 0..=usize::MAX,
        }
    }
}

impl Criteria {
    pub(crate) fn covers_path(&self, path: &str) -> bool {
        FilePair::unread(None, Some(path.to_owned())).is_some_and(|file| self.covers(&file))
    }

    /// Whether a file counts towards a revision's size, even if it is not analysed.
    fn covers(&self, file: &FilePair) -> bool {
        let is_in = |places: &[String]| {
            places
                .iter()
                .any(|place| lies_in(&file.old_path, place) || lies_in(&file.new_path, place))
        };
        let is_chosen = |language| self.languages.is_empty() || self.languages.contains(&language);
        file.language().is_some_and(is_chosen)
            && (self.paths.is_empty() || is_in(&self.paths))
            && !is_in(&self.excluded_paths)
            && !(self.skips_tests && is_test(&file.new_path))
    }
}

impl Filter for Criteria {
    fn wants_revision(&self, header: &Header) -> bool {
        (header.is_fix || !self.fixes_only)
            && self.message.as_ref().is_none_or(|regex| regex.is_match(&header.message))
            && header.time.as_ref().is_none_or(|(time, _)| self.times.contains(time))
    }

    fn wants_file(&self, file: &FilePair) -> bool {
        self.covers(file) && (self.takes_whole_files || file.presence == Presence::Both)
    }

    fn wants_changes(&self, files: &[FilePair]) -> bool {
        let covered = || files.iter().filter(|file| self.covers(file));
        let hunks = |file: &FilePair| match &file.texts {
            Some([old, new]) => LineDiff::new(old.as_bytes(), new.as_bytes()).hunks().len(),
            None => 1,
        };
        covered().next().is_some()
            && (!self.needs_tests || files.iter().any(|file| is_test(&file.new_path)))
            && self.files.contains(&covered().count())
            && (self.hunks == (0..=usize::MAX) || self.hunks.contains(&covered().map(hunks).sum()))
    }
}

fn lies_in(path: &str, place: &str) -> bool {
    let place = place.trim_start_matches("./").trim_end_matches('/');
    if place.contains(['*', '?']) {
        return WildMatch::new(place).matches(path)
            || WildMatch::new(&format!("{place}/*")).matches(path);
    }
    matches!(place, "" | ".")
        || path.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn is_test(path: &str) -> bool {
    etio_text::Purpose::of(path) == etio_text::Purpose::Test
}
