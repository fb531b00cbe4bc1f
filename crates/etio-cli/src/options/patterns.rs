//! The options of the commands that search for change patterns: the table `[changes]`.

use clap::Args;
use etio_changes::{Pattern, PatternScanner, Search};
use etio_syntax::Limits;
use serde::Deserialize;

#[derive(Args, Clone, Debug, Default, Deserialize)]
#[command(next_help_heading = "Limits for large files")]
#[group(id = "matching")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct PatternOptions {
    /// The pattern to search for: a name from `etio changes --list`, a file or directory of
    /// patterns, or the pattern's `-` and `+` lines. Can be repeated [default: all built-in
    /// patterns]
    #[arg(short, long = "pattern", value_name = "PATTERN", allow_hyphen_values = true)]
    #[arg(help_heading = None)]
    pub(crate) patterns: Vec<String>,
    /// For each pattern that did not match, show where it came closest and why it failed
    #[arg(long, help_heading = None)]
    #[serde(skip)]
    explain: bool,
    /// Use a line diff for files larger than this [default: 4194304]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_file_bytes: Option<usize>,
    /// Use a line diff if parsing takes more than this many steps per byte [default: 10]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_parser_steps: Option<usize>,
    /// Match a function's changed statements by their order if they can be paired in more than this
    /// many ways [default: 250000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_candidates: Option<usize>,
    /// Stop matching a pattern in a file after this many steps [default: 2000000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_match_steps: Option<usize>,
}

impl PatternOptions {
    pub(crate) fn or_settings(self, settings: &Self) -> Self {
        Self {
            patterns: if self.patterns.is_empty() {
                settings.patterns.clone()
            } else {
                self.patterns
            },
            explain: self.explain,
            max_file_bytes: self.max_file_bytes.or(settings.max_file_bytes),
            max_parser_steps: self.max_parser_steps.or(settings.max_parser_steps),
            max_candidates: self.max_candidates.or(settings.max_candidates),
            max_match_steps: self.max_match_steps.or(settings.max_match_steps),
        }
    }

    pub(crate) fn limits(&self) -> Limits {
        let defaults = Limits::default();
        Limits {
            source_bytes: self.max_file_bytes.unwrap_or(defaults.source_bytes),
            parser_steps_per_byte: self.max_parser_steps.unwrap_or(defaults.parser_steps_per_byte),
            candidate_pairs: self.max_candidates.unwrap_or(defaults.candidate_pairs),
        }
    }

    pub(crate) fn survey<'p>(&self, patterns: &'p [Pattern]) -> PatternScanner<'p> {
        let steps = self.max_match_steps.unwrap_or(Search::DEFAULT_STEPS);
        PatternScanner { steps, explains: self.explain, ..PatternScanner::of(patterns) }
    }
}
