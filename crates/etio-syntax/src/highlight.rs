//! Syntax highlighting, using the queries that come with each grammar.

use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

use crate::Language;

/// The highlighting class of a piece of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Keyword,
    Text,
    Constant,
    Comment,
    Function,
    Type,
}

const CAPTURES: [(&str, Token); 8] = [
    ("keyword", Token::Keyword),
    ("string", Token::Text),
    ("number", Token::Constant),
    ("constant", Token::Constant),
    ("comment", Token::Comment),
    ("function", Token::Function),
    ("type", Token::Type),
    ("constructor", Token::Type),
];

fn configure(language: &Language) -> Option<HighlightConfiguration> {
    let query = language.highlight_queries.concat();
    let mut configuration =
        HighlightConfiguration::new(language.grammar(), language.name(), &query, "", "").ok()?;
    configuration.configure(&CAPTURES.map(|capture| capture.0));
    Some(configuration)
}

impl Language {
    /// Returns the class of each byte. The text need not be a whole file.
    pub fn highlight(&self, text: &str) -> Vec<Option<Token>> {
        let mut tokens = vec![None; text.len()];
        let mut open = Vec::new();
        let mut highlighter = Highlighter::new();
        let configuration = self.highlighting.get_or_init(|| configure(self)).as_ref();
        let events = configuration
            .and_then(|it| highlighter.highlight(it, text.as_bytes(), None, None, |_| None).ok());
        for event in events.into_iter().flatten().map_while(Result::ok) {
            match event {
                HighlightEvent::HighlightStart(capture) => open.push(CAPTURES[capture.0].1),
                HighlightEvent::HighlightEnd => drop(open.pop()),
                HighlightEvent::Source { start, end } => {
                    tokens[start..end].fill(open.last().copied())
                }
            }
        }
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_knows_a_string() {
        for language in Language::all() {
            let start = if language.name() == "php" { "<?php $" } else { "" };
            let text = format!("{start}x = \"a\";");
            assert_eq!(
                language.highlight(&text)[text.len() - 3],
                Some(Token::Text),
                "{language:?}"
            );
        }
    }
}
