//! When no commit's code broke a test: which package did, and from which release on.
//!
//! ```text
//! suspects -> known_versions -> narrow -> releases -> lock_history
//! ```
//!
//! The first stage only reads. The others install other versions in a sandbox of their own.

mod known_versions;
mod lock_history;
mod memo;
mod narrow;
mod packages;
mod passes;
mod releases;
#[cfg(test)]
mod scripted;
mod search;
mod suspects;
mod trials;
mod upgrades;
mod uses;

use etio_git::Id;
use etio_record::packages::Replacement;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::known_versions::Known;
pub(crate) use self::lock_history::{LockCommit, LockFiles};
pub(crate) use self::memo::Memo;
pub(crate) use self::narrow::Blamed;
pub(crate) use self::packages::Packages;
pub(crate) use self::passes::{LastPass, Passes};
pub(crate) use self::suspects::Suspects;
pub use self::upgrades::Upgrade;
pub(crate) use self::upgrades::{LONG_SECONDS, NewCode, later_upgrade};
use crate::Note;

/// A package or a tool that may have broken the test, or was shown to.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub name: String,
    /// When the test passed. `None` if it was not there, or if that is unknown.
    pub was: Option<String>,
    /// `None` if it is not there.
    pub is: Option<String>,
    /// On the way from `was` to `is`, the first release with which the test fails.
    #[serde(default)]
    pub first_bad: Option<String>,
    /// The nearest release with which it passes.
    #[serde(default)]
    pub last_good: Option<String>,
    /// Experiments have shown that its version decides the test.
    #[serde(default)]
    pub is_confirmed: bool,
    /// Why it is listed.
    #[serde(default)]
    pub reasons: Vec<Reason>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The failure's innermost frame is in it.
    RaisedTheError,
    NamedInTheMessage,
    OnTheStack,
    UsedByTheFailingLine,
    /// By another line that the test ran.
    UsedByTheTest,
    /// By a package for which one of those holds.
    RequiredByASuspect,
    DiffersFromAPassingRun,
    DiffersFromTheLockFile,
    /// After most of the other packages.
    InstalledLater,
    /// The test only passes if it moves together with a confirmed one.
    MustBePinnedToo,
}

/// How the experiments with other versions ended.
pub(crate) enum Outcome {
    Found(Box<Found>),
    NotFound(Miss),
}

impl Outcome {
    /// Whether today's code was seen to fail with the other versions too, so that a commit may be at fault.
    pub(crate) fn leaves_todays_code_failing(&self) -> bool {
        match self {
            Self::Found(found) => found.tried_at.is_some(),
            Self::NotFound(miss) => matches!(miss, Miss::NoPass { .. }),
        }
    }

    pub(crate) fn notes(&self) -> Vec<Note> {
        let found = match self {
            Self::Found(found) => found,
            Self::NotFound(miss) => return vec![Note::NoPackageConfirmed(miss.clone())],
        };
        let mut notes = Vec::from_iter(found.tried_at.map(|commit| Note::PinIsNoFix { commit }));
        for Blamed { replacement, boundary } in &found.blamed {
            if let Some(release) = boundary.first_bad.clone().filter(|_| boundary.fails_otherwise) {
                notes.push(Note::OtherFailureWith { package: replacement.name.clone(), release });
            }
            if !boundary.skipped.is_empty() {
                let (package, releases) = (replacement.name.clone(), boundary.skipped.clone());
                notes.push(Note::SkippedReleases { package, releases });
            }
        }
        let unconfirmed = found.lock_commit.iter().filter(|it| !it.is_confirmed);
        notes.extend(
            unconfirmed.map(|it| Note::LockedBy { commit: it.commit, file: it.file.clone() }),
        );
        notes
    }
}

pub(crate) struct Found {
    /// Those that were confirmed.
    pub(crate) blamed: Vec<Blamed>,
    /// With these, the test passes. It has the nearest good release of the first that is blamed.
    pub(crate) fix: Vec<Replacement>,
    /// Any one of the blamed is enough to pin.
    pub(crate) fail_only_together: bool,
    /// If today's code does not pass with them: the revision at which all this was tried.
    pub(crate) tried_at: Option<Id>,
    /// The ids of the further failing tests that the same releases decide.
    pub(crate) other_tests: Vec<String>,
    pub(crate) lock_commit: Option<LockCommit>,
}

/// Why no package is confirmed.
#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// No runtime of the command has packages that etio can replace.
    NoPackageManager,
    /// An install could change the user's own packages.
    NotConfined,
    /// With the reason, which names what would help.
    CannotAsk(String),
    /// The test fails with other versions too.
    NoPass {
        /// The earliest day that packages were taken from, in seconds since 1970.
        since: Option<i64>,
        /// The names of those that were tried in another version.
        tried: Vec<String>,
        /// The names of those that cannot be the cause: the oldest good commit had the same version, or
        /// the test fails as it does today with that commit's.
        cleared: Vec<String>,
        /// What a client said of one that it could not install.
        refusal: Option<String>,
    },
    /// It passes once the installed version of this package is installed anew.
    DamagedInstall(String),
    /// It passes with these, each a name and a version, but none could be shown to be the cause.
    OnlyAsAGroup(Vec<String>),
    /// Further runs did not agree with the earlier ones.
    Inconsistent,
    /// With the package that the search had come to.
    Stopped(Option<String>),
}
