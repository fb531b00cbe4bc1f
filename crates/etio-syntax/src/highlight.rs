//! Colours for source, by the queries that come with each grammar.

use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

use crate::Language;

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

pub(crate) fn configure(language: &Language, queries: &[&str]) -> Option<HighlightConfiguration> {
    let (grammar, query) = (language.grammar(), queries.concat());
    let mut configuration =
        HighlightConfiguration::new(grammar, language.name(), &query, "", "").ok()?;
    configuration.configure(&CAPTURES.map(|capture| capture.0));
    Some(configuration)
}

impl Language {
    /// What each byte is part of. The text may be any few lines of a file.
    pub fn highlight(&self, text: &str) -> Vec<Option<Token>> {
        let (mut tokens, mut open) = (vec![None; text.len()], Vec::new());
        let mut highlighter = Highlighter::new();
        let events = (self.highlighting())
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
