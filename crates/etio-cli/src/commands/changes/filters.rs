//! The options that choose revisions and files.

use std::ops::RangeInclusive;

use clap::Args;
use etio_changes::Criteria;
use etio_syntax::Language;
use regex::{Regex, RegexBuilder};

#[derive(Args, Debug)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filters {
    /// Only commits whose message says that they fix a bug
    #[arg(long, help_heading = None)]
    fixes: bool,
    /// Only commits whose message matches this regular expression, ignoring case
    #[arg(long, alias = "grep", value_name = "REGEX", value_parser = parse_regex)]
    message: Option<Regex>,
    /// Only commits on or after this day, such as 2024-03-01 or "2 weeks ago"
    #[arg(long, value_name = "DATE", value_parser = etio_git::period)]
    since: Option<RangeInclusive<i64>>,
    /// Only commits on or before this day
    #[arg(long, value_name = "DATE", value_parser = etio_git::period)]
    until: Option<RangeInclusive<i64>>,
    /// Only this file or directory, relative to the repository's root; * and ? are wildcards. Can
    /// be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// Skip this file or directory. Can be repeated
    #[arg(long = "exclude", value_name = "PATH")]
    excluded: Vec<String>,
    /// Only files in this language. Can be repeated
    #[arg(long = "language", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = parse_language)]
    languages: Vec<&'static Language>,
    /// Only revisions that also change a test
    #[arg(long)]
    with_tests: bool,
    /// Skip test files
    #[arg(long)]
    skip_tests: bool,
    /// Include added and removed files, and treat all their code as inserted or deleted
    #[arg(long)]
    whole_files: bool,
    /// Only revisions that change at least this many of the selected files
    #[arg(long, value_name = "N", hide_short_help = true)]
    min_files: Option<usize>,
    /// Only revisions that change at most this many of the selected files
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_files: Option<usize>,
    /// Only revisions with at least this many hunks in the selected files
    #[arg(long, value_name = "N", hide_short_help = true)]
    min_hunks: Option<usize>,
    /// Only revisions with at most this many hunks in the selected files
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_hunks: Option<usize>,
}

impl Filters {
    pub(super) fn needs_commits(&self) -> bool {
        self.fixes || self.message.is_some() || self.since.is_some() || self.until.is_some()
    }

    pub(super) fn criteria(self) -> Criteria {
        let between =
            |min: Option<usize>, max: Option<usize>| min.unwrap_or(0)..=max.unwrap_or(usize::MAX);
        Criteria {
            fixes_only: self.fixes,
            message: self.message,
            times: self.since.map_or(i64::MIN, |it| *it.start())
                ..=self.until.map_or(i64::MAX, |it| *it.end()),
            paths: self.paths,
            excluded_paths: self.excluded,
            languages: self.languages,
            skips_tests: self.skip_tests,
            takes_whole_files: self.whole_files,
            needs_tests: self.with_tests,
            files: between(self.min_files, self.max_files),
            hunks: between(self.min_hunks, self.max_hunks),
        }
    }
}

fn parse_regex(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).case_insensitive(true).multi_line(true).build()
}

fn parse_language(name: &str) -> Result<&'static Language, String> {
    let names = || Language::all().iter().map(Language::name);
    Language::named(&name.replace("++", "pp").replace('#', "sharp")).ok_or_else(|| {
        match etio_text::nearest(name, names()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the languages are {}", names().collect::<Vec<_>>().join(", ")),
        }
    })
}
