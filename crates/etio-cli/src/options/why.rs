//! The options of `etio why`: the table `[why]`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;

use crate::values::Timeout;

const OTHER_CAUSES: &str = "Other kinds of cause";
const TUNING: &str = "Tuning the bisection";

#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct WhyOptions {
    /// A known good commit, or a runs file recorded there; no older commit is tested
    #[arg(long, value_name = "REV|RUNS")]
    pub(crate) good: Option<String>,
    /// A shell command to run at each commit before the tests, such as a build
    #[arg(long, value_name = "CMD")]
    pub(crate) setup: Option<String>,
    /// Stop after this time, such as 5m, and show what is known; run again to continue
    #[arg(long, value_name = "TIME")]
    pub(crate) budget: Option<Timeout>,
    /// Save the revert patch to this file, and check it against the other tests even if they are
    /// slow
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub(crate) patch: Option<PathBuf>,

    /// Find the commit that made the tests slower since --good, instead of explaining failures
    #[arg(long, conflicts_with = "no_confirm", help_heading = OTHER_CAUSES)]
    pub(crate) slower: bool,
    /// Find the release of a dependency that broke a test, by downloading other versions into the
    /// sandbox
    #[arg(long, help_heading = OTHER_CAUSES)]
    pub(crate) dependencies: bool,
    /// For a test in native code, also find the faulty machine instruction, using Valgrind
    #[arg(long, help_heading = OTHER_CAUSES)]
    pub(crate) isolate: bool,

    /// Search the commits after this one first, such as those of a pull request; unlike --good, it
    /// may be bad too
    #[arg(long, value_name = "REV", conflicts_with = "slower", help_heading = TUNING)]
    pub(crate) base: Option<String>,
    /// Do not bisect; only rank the suspicious functions and commits
    #[arg(long, help_heading = TUNING)]
    #[serde(skip)]
    pub(crate) no_confirm: bool,
    /// Number of test runs at a time [default: up to 4 if the sandbox isolates them, otherwise 1]
    #[arg(long, value_name = "N", help_heading = TUNING)]
    pub(crate) parallel: Option<NonZeroUsize>,
    /// Rerun failing tests this many times, to detect flaky ones [default: 1]
    #[arg(long, value_name = "N", help_heading = TUNING)]
    pub(crate) reruns: Option<usize>,
    /// Do not read or write the cache of test results and of package versions
    #[arg(long, help_heading = TUNING)]
    pub(crate) no_cache: bool,
    /// The confidence required to blame a commit for a flaky failure or a slowdown [default: 0.99]
    #[arg(long, value_name = "SHARE", help_heading = TUNING, hide_short_help = true)]
    pub(crate) confidence: Option<f64>,
    /// For Java, do not list the untested methods that call the changed code
    #[arg(long, help_heading = TUNING, hide_short_help = true)]
    pub(crate) no_callers: bool,
    /// Bisect at most this many groups of failures, and only rank suspects for the rest [default:
    /// 10]
    #[arg(long, value_name = "N", help_heading = TUNING, hide_short_help = true)]
    pub(crate) max_causes: Option<usize>,
    /// Test at most this many commits to find a good one, and as many again to check the commits
    /// after the bad one [default: 32]
    #[arg(long, value_name = "N", help_heading = TUNING, hide_short_help = true)]
    pub(crate) max_revisions: Option<NonZeroUsize>,
    /// Maximum number of test runs to narrow the bad commit down to its hunks, or to find the
    /// polluters of an order-dependent test [default: 64]
    #[arg(long, value_name = "N", help_heading = TUNING, hide_short_help = true)]
    pub(crate) max_hunk_trials: Option<usize>,
}

impl WhyOptions {
    pub(crate) fn or_settings(self, settings: &Self) -> Self {
        Self {
            good: self.good.or_else(|| settings.good.clone()),
            // `--setup ''` turns off the command in the settings.
            setup: self.setup.or_else(|| settings.setup.clone()).filter(|setup| !setup.is_empty()),
            budget: self.budget.or(settings.budget),
            patch: self.patch,
            slower: self.slower || settings.slower,
            dependencies: self.dependencies || settings.dependencies,
            isolate: self.isolate || settings.isolate,
            base: self.base.or_else(|| settings.base.clone()),
            no_confirm: self.no_confirm,
            parallel: self.parallel.or(settings.parallel),
            reruns: self.reruns.or(settings.reruns),
            no_cache: self.no_cache || settings.no_cache,
            confidence: self.confidence.or(settings.confidence),
            no_callers: self.no_callers || settings.no_callers,
            max_causes: self.max_causes.or(settings.max_causes),
            max_revisions: self.max_revisions.or(settings.max_revisions),
            max_hunk_trials: self.max_hunk_trials.or(settings.max_hunk_trials),
        }
    }
}
