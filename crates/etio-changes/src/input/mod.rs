//! The sources of revisions: a git history, or pairs of files on disk.

mod dirs;
mod history;

use std::io;
use std::path::{Path, PathBuf};

pub use dirs::Dirs;
use etio_syntax::Language;
pub use history::History;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A list of revisions, oldest first. Several threads read from it at once.
pub trait Input: Sync {
    fn count(&self) -> usize;

    fn header(&self, index: usize) -> Result<Header, InputError>;

    /// Returns every file that a revision changes. The texts need to be filled in only for the
    /// files that `wanted` accepts.
    fn files(
        &self,
        index: usize,
        wanted: &dyn Fn(&FilePair) -> bool,
    ) -> Result<Vec<FilePair>, InputError>;
}

/// What is known of a revision before its files are read. Outside git, that is only its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Header {
    /// A whole commit id, or the name of a directory.
    pub name: String,
    pub message: String,
    pub author: String,
    /// When it was committed, in seconds since 1970 and as `2024-03-01`.
    pub time: Option<(i64, String)>,
    pub is_fix: bool,
}

impl Header {
    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default().trim_end()
    }
}

/// A changed file.
#[derive(Clone, Debug)]
pub struct FilePair {
    pub old_path: String,
    pub new_path: String,
    pub presence: Presence,
    /// The old and the new text. The text of a missing version is empty. The field is `None` if the
    /// file was not wanted or is binary.
    pub texts: Option<[String; 2]>,
    /// The byte offset at which each text starts in its file: 3 after a UTF-8 byte-order mark, and
    /// otherwise 0.
    pub text_starts: [usize; 2],
    /// Whether the encoding or the byte-order mark changed, which the texts do not show.
    pub is_recoded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Both,
    Added,
    Removed,
}

impl FilePair {
    /// A pair without its texts. Returns `None` if both paths are `None`.
    pub(crate) fn unread(old_path: Option<String>, new_path: Option<String>) -> Option<Self> {
        let (old_path, new_path, presence) = match (old_path, new_path) {
            (Some(old), Some(new)) => (old, new, Presence::Both),
            (None, Some(new)) => (new.clone(), new, Presence::Added),
            (old, None) => (old.clone()?, old?, Presence::Removed),
        };
        Some(Self {
            old_path,
            new_path,
            presence,
            texts: None,
            text_starts: [0; 2],
            is_recoded: false,
        })
    }

    fn fill(&mut self, contents: [&[u8]; 2]) {
        if !contents.into_iter().any(etio_text::is_binary) {
            let mark = "\u{feff}".as_bytes();
            self.text_starts = contents.map(|it| if it.starts_with(mark) { mark.len() } else { 0 });
            let is_utf8 = contents.map(|it| str::from_utf8(it).is_ok());
            let has_ascii_version = contents.iter().any(|it| it.is_ascii());
            self.is_recoded = self.presence == Presence::Both
                && (self.text_starts[0] != self.text_starts[1]
                    || is_utf8[0] != is_utf8[1] && !has_ascii_version);
            self.texts = Some(contents.map(|bytes| {
                let text = etio_text::decode(bytes);
                // Old editors end lines with a lone carriage return, which the grammars do not
                // treat as a line break.
                if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
            }));
        }
    }

    /// The old and the new path. Each is `None` if that version of the file does not exist.
    pub(crate) fn paths(&self) -> [Option<String>; 2] {
        [
            (self.presence != Presence::Added).then(|| self.old_path.clone()),
            (self.presence != Presence::Removed).then(|| self.new_path.clone()),
        ]
    }

    pub fn language(&self) -> Option<&'static Language> {
        Language::of_path(&self.new_path).or_else(|| Language::of_path(&self.old_path))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error(transparent)]
    Git(#[from] etio_git::GitError),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Other(String),
}

fn lossy(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
