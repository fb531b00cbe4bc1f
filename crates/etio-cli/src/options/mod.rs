//! Groups of options that are both command-line flags and tables of `etio.toml`. A flag overrides
//! its key in the file.
//!
//! In the help, `help_heading = None` puts an option into the first section, which is for the few
//! that most people need. `hide_short_help` leaves a rarely used option out of `-h`.

mod patterns;
mod ranking;
mod recording;
mod why;

pub(crate) use self::patterns::PatternOptions;
pub(crate) use self::ranking::{RankerFlags, RankingOptions};
pub(crate) use self::recording::{RecordingOptions, TestSourceFlags};
pub(crate) use self::why::WhyOptions;
