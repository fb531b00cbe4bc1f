//! What a project most likely needs for its tests to run, by the files that it has.

use std::path::Path;

use etio_runs::TestRun;

use crate::TestCommand;
use crate::runtimes::{listed, runtimes};

/// The command that builds a project which has some file.
pub(crate) struct BuildAdvice {
    pub(crate) file: &'static str,
    /// The file must hold this text.
    pub(crate) text: &'static str,
    pub(crate) command: &'static str,
    /// Of those that fit one directory, the lowest stands.
    pub(crate) rank: u8,
    /// Of nested directories with the file, only the outermost builds them all.
    pub(crate) is_nested: bool,
}

impl BuildAdvice {
    pub(crate) const fn new(rank: u8, file: &'static str, command: &'static str) -> Self {
        Self { file, text: "", command, rank, is_nested: false }
    }

    fn fits(&self, dir: &Path) -> bool {
        let bytes = std::fs::read(dir.join(self.file));
        bytes.is_ok_and(|bytes| etio_text::decode(&bytes).contains(self.text))
    }
}

impl TestCommand {
    /// What would build the project in a checkout.
    pub fn likely_build(&self) -> Option<String> {
        let dirs = self.dirs_up_to_root();
        let mut found = dirs.enumerate().filter_map(|(depth, dir)| {
            let fitting = listed(|facts| facts.builds).filter(|advice| advice.fits(dir));
            Some((depth, fitting.min_by_key(|advice| advice.rank)?))
        });
        let (depth, advice) = found.next()?;
        let outermost =
            found.filter(|(_, outer)| advice.is_nested && outer.file == advice.file).last();
        Some(match outermost.map_or(depth, |(depth, _)| depth) {
            0 => advice.command.to_owned(),
            depth => format!("cd {} && {}", vec![".."; depth].join("/"), advice.command),
        })
    }

    /// If the test fails because it cannot import the project at all, a sentence on that.
    pub fn import_hint(&self, test: &TestRun) -> Option<String> {
        runtimes().find_map(|runtime| runtime.import_hint(self, test))
    }

    /// If this file of the project pins packages and the command does not heed it, what would.
    pub fn likely_install(&self, path: &Path) -> Option<String> {
        runtimes().find_map(|runtime| runtime.install_advice(self, path))
    }
}
