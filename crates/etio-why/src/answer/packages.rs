//! What an answer says about installed packages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A package or a tool that may have broken the test, or was confirmed to have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub name: String,
    /// The version with which the test passed. `None` if it was not installed, or if that is
    /// unknown.
    pub was: Option<String>,
    /// The installed version. `None` if it is not installed.
    pub is: Option<String>,
    /// The first release between `was` and `is` with which the test fails.
    #[serde(default)]
    pub first_bad: Option<String>,
    /// The nearest release with which the test passes.
    #[serde(default)]
    pub last_good: Option<String>,
    /// Test runs have shown that the test's result depends on this package's version.
    #[serde(default)]
    pub is_confirmed: bool,
    /// Why the package is listed.
    #[serde(default)]
    pub reasons: Vec<Reason>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The innermost frame of the failure is in this package.
    RaisedTheError,
    NamedInTheMessage,
    OnTheStack,
    UsedByTheFailingLine,
    /// Another line that the test ran uses the package.
    UsedByTheTest,
    /// A package with one of the reasons above requires it.
    RequiredByASuspect,
    DiffersFromAPassingRun,
    DiffersFromTheLockFile,
    /// It was installed after most of the other packages.
    InstalledLater,
    /// The test only passes if this package is pinned together with a confirmed one.
    MustBePinnedToo,
}

/// Why no package was confirmed.
#[derive(Clone, Debug, PartialEq)]
pub enum NoPackageReason {
    /// No runtime of the command has packages that etio can replace.
    NoPackageManager,
    /// An installation could change the user's own packages.
    NotConfined,
    /// The package manager could not be used. Holds the reason, and what would help.
    CannotAsk(String),
    /// The test fails with other versions too.
    NoPass {
        /// The earliest date for which packages were resolved, in seconds since 1970.
        since: Option<i64>,
        /// The packages that were tried in another version.
        tried: Vec<String>,
        /// The packages that cannot be the cause: the oldest good commit had the same version, or
        /// the test shows the current failure with that commit's version.
        cleared: Vec<String>,
        /// What the package manager said about a version that it could not install.
        refusal: Option<String>,
    },
    /// The test passes once the same version of this package is reinstalled.
    DamagedInstall(String),
    /// The test passes with these names and versions, but none of them could be shown to be the
    /// cause.
    OnlyAsAGroup(Vec<String>),
    /// Further runs did not agree with the earlier ones.
    Inconsistent,
    /// The search was stopped. Holds the package that it suspected by then.
    Stopped(Option<String>),
}

/// A package whose installed version is not, or may not be, the one that a commit was written for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upgrade {
    pub package: String,
    /// The installed version. `None` if the package is not installed.
    pub version: Option<String>,
    /// What the commit's own lock file pins, if it has one.
    pub pinned: Option<String>,
    /// The working tree's lock file pins a later version than is installed. `pinned` is then that
    /// version.
    pub is_pending: bool,
    /// The installed version was released after the commit was made.
    pub is_later_release: bool,
    /// The test would have been failing for a long time if the commit were the cause.
    pub is_long_ago: bool,
}
