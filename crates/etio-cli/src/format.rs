//! The values of `--format`.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Jsonl,
    Csv,
    Sarif,
    Markdown,
    Dot,
    Html,
    Jcg,
    Compact,
    Github,
    Gitlab,
}

impl Format {
    /// Whether this format is converted from the JSON document. For such a format, `etio report`
    /// on a saved document gives the same output as the original command.
    pub(crate) fn is_converted_from_json(self) -> bool {
        matches!(
            self,
            Self::Sarif | Self::Markdown | Self::Html | Self::Compact | Self::Github | Self::Gitlab
        )
    }

    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}
