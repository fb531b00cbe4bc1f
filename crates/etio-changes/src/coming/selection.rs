//! Coming's filters.

use std::ops::RangeInclusive;

use etio_text::LineDiff;

use crate::{FilePair, Filter, Header, Presence};

const FIX_WORDS: [&str; 5] = ["fix", "solve", "correct", "patch", "bug"];

/// One of Coming's `-filter`s.
pub enum Condition {
    /// The subject contains one of `FIX_WORDS`, even inside another word.
    BugFix,
    Keyword(String),
    /// The number of hunks is in `count`. A hunk with more new lines than `longest` is not counted.
    Hunks {
        count: RangeInclusive<usize>,
        longest: usize,
    },
    MaxFiles(usize),
    WithTest,
}

/// A filter that selects the same revisions and files as Coming does.
pub struct Selection {
    pub conditions: Vec<Condition>,
    /// File extensions, each with its leading dot.
    pub extensions: Vec<String>,
    pub excludes_tests: bool,
}

impl Selection {
    fn has_extension(&self, file: &FilePair) -> bool {
        self.extensions.iter().any(|extension| file.new_path.ends_with(extension))
    }
}

fn file_name(file: &FilePair) -> &str {
    file.new_path.rsplit('/').next().unwrap_or_default()
}

impl Filter for Selection {
    fn wants_revision(&self, header: &Header) -> bool {
        self.conditions.iter().all(|condition| match condition {
            Condition::BugFix => {
                FIX_WORDS.iter().any(|word| header.subject().to_lowercase().contains(word))
            }
            Condition::Keyword(keyword) => header.message.contains(keyword),
            _ => true,
        })
    }

    fn wants_file(&self, file: &FilePair) -> bool {
        // This is Coming's own rule for test files, and deliberately not `etio_text::Purpose`.
        let stem = file_name(file).split('.').next().unwrap_or_default().trim_end_matches("_t");
        let is_test = stem.starts_with("Test") || stem.ends_with("Test");
        file.presence == Presence::Both
            && self.has_extension(file)
            && !(self.excludes_tests && is_test)
    }

    fn wants_changes(&self, files: &[FilePair]) -> bool {
        self.conditions.iter().all(|condition| match condition {
            Condition::Hunks { count, longest } => {
                let hunks = |[old, new]: &[String; 2]| {
                    let lines = LineDiff::new(old.as_bytes(), new.as_bytes());
                    lines.hunks().iter().filter(|hunk| hunk.new.len() <= *longest).count()
                };
                count.contains(&files.iter().flat_map(|file| &file.texts).map(hunks).sum())
            }
            Condition::MaxFiles(max) => {
                let counts = |file: &&FilePair| {
                    self.has_extension(file) && !file_name(file).starts_with("package-info")
                };
                files.iter().filter(counts).count() <= *max
            }
            Condition::WithTest => {
                files.iter().any(|file| file.new_path.to_lowercase().contains("test"))
            }
            Condition::BugFix | Condition::Keyword(_) => true,
        })
    }
}
