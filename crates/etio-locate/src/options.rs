//! What to rank, and how.

use crate::{Model, Ranker};

#[derive(Clone, Debug)]
pub struct Options {
    pub ranker: Ranker,
    /// Whether test code may be a suspect too.
    pub include_tests: bool,
    pub level: Level,
    /// If set, only functions in this directory, file or class may be suspects.
    pub within: Option<String>,
    /// The number of steps that one attempt at graph mining may take.
    pub budget: u64,
    pub model: Model,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ranker: Ranker::default(),
            include_tests: false,
            level: Level::default(),
            within: None,
            budget: 300_000_000,
            model: Model::default(),
        }
    }
}

/// The kind of unit that is ranked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    #[default]
    Function,
    /// Functions outside any class count for their file.
    Class,
    File,
    /// A file's directory.
    Package,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Function, Self::Class, Self::File, Self::Package];

    pub fn name(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Class => "class",
            Self::File => "file",
            Self::Package => "package",
        }
    }
}
