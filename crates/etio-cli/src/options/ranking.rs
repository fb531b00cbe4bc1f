//! The options of the commands that rank suspicious functions: the table `[locate]`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use clap::Args;
use etio_core::Suspect;
use etio_locate::{Model, Ranker};
use etio_why::Focus;
use serde::Deserialize;

use crate::files::read_text;
use crate::format::Format;
use crate::values::enum_parser;

#[derive(Args, Clone, Default, Deserialize)]
#[command(next_help_heading = "Ranking suspicious functions")]
#[group(id = "ranking")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RankingOptions {
    /// Only analyse failing tests whose id contains this; * and ? are wildcards. Can be repeated
    #[arg(long = "test", value_name = "PATTERN", help_heading = None)]
    #[serde(skip)]
    patterns: Vec<String>,
    /// Number of suspects to list [default: a few in text, all in other formats]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Also rank the functions in test files
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    include_tests: Option<bool>,
    /// The fault localization method; `default` is etio's trained model
    #[arg(long, value_name = "NAME", value_parser = enum_parser(Ranker::ALL, Ranker::name))]
    #[arg(hide_short_help = true)]
    ranker: Option<Ranker>,
}

impl RankingOptions {
    pub(crate) fn or_settings(self, settings: &Self) -> Self {
        Self {
            patterns: self.patterns,
            top: self.top.or(settings.top),
            include_tests: self.include_tests.or(settings.include_tests),
            ranker: self.ranker.or(settings.ranker),
        }
    }

    pub(crate) fn ranker(&self) -> Ranker {
        self.ranker.unwrap_or_default()
    }

    pub(crate) fn top(&self) -> Option<usize> {
        self.top.map(NonZeroUsize::get)
    }

    pub(crate) fn focus(&self) -> Focus {
        let ranking = etio_locate::Options {
            ranker: self.ranker(),
            include_tests: self.include_tests.unwrap_or_default(),
            ..Default::default()
        };
        Focus { patterns: self.patterns.clone(), ranking }
    }

    /// Applies `--top` for the data formats. The text renderer needs the full list, because it says
    /// how many suspects it leaves out.
    pub(crate) fn truncate(&self, suspects: &mut Vec<Suspect>, format: Format) {
        if let Some(top) = self.top()
            && format != Format::Text
        {
            suspects.truncate(top);
        }
    }
}

/// The flags that tune a ranker, for `etio locate` and `etio eval locate`.
#[derive(Args)]
pub(crate) struct RankerFlags {
    /// Limit for one attempt at mining call graphs, in millions of steps [default: 300]
    #[arg(long, value_name = "N", hide_short_help = true)]
    budget: Option<NonZeroU64>,
    /// Use these weights for the default ranker, from `etio eval locate --save-model`
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    model: Option<PathBuf>,
}

impl RankerFlags {
    pub(crate) fn apply_to(&self, options: &mut etio_locate::Options) -> Result<()> {
        if let Some(millions) = self.budget {
            options.budget = millions.get().saturating_mul(1_000_000);
        }
        if let Some(path) = &self.model {
            options.model = Model::read(&read_text(path)?)
                .map_err(|problem| anyhow!(problem))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(())
    }
}
