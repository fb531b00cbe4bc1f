//! The result of the search for a package.

use etio_git::Id;
use etio_record::packages::Replacement;

use super::lock_history::LockCommit;
use super::narrow::BlamedPackage;
use crate::answer::{NoPackageReason, Note};

/// How the experiments with other versions ended.
pub(crate) enum PackageOutcome {
    Found(Box<PackageCause>),
    NotFound(NoPackageReason),
}

impl PackageOutcome {
    /// Whether the working tree also fails with the other versions, so that a commit may be at
    /// fault.
    pub(crate) fn leaves_working_tree_failing(&self) -> bool {
        match self {
            Self::Found(found) => found.tried_at.is_some(),
            Self::NotFound(miss) => matches!(miss, NoPackageReason::NoPass { .. }),
        }
    }

    pub(crate) fn notes(&self) -> Vec<Note> {
        let found = match self {
            Self::Found(found) => found,
            Self::NotFound(miss) => return vec![Note::NoPackageConfirmed(miss.clone())],
        };
        let mut notes = Vec::from_iter(found.tried_at.map(|commit| Note::PinIsNoFix { commit }));
        for BlamedPackage { replacement, boundary } in &found.blamed {
            if let Some(release) = boundary.first_bad.clone().filter(|_| boundary.fails_otherwise) {
                notes.push(Note::OtherFailureWith { package: replacement.name.clone(), release });
            }
            if !boundary.skipped.is_empty() {
                let package = replacement.name.clone();
                let releases = boundary.skipped.clone();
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

pub(crate) struct PackageCause {
    /// The confirmed packages.
    pub(crate) blamed: Vec<BlamedPackage>,
    /// The versions with which the test passes, including the nearest good release of the first
    /// blamed package.
    pub(crate) fix: Vec<Replacement>,
    /// Pinning any one of the blamed packages is enough.
    pub(crate) fail_only_together: bool,
    /// If the working tree does not pass with those versions: the revision at which they were
    /// tried.
    pub(crate) tried_at: Option<Id>,
    /// The ids of the other failing tests that the same releases break.
    pub(crate) other_tests: Vec<String>,
    pub(crate) lock_commit: Option<LockCommit>,
}
