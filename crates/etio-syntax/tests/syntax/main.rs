//! Tests trees and diffs through the crate's public API.

mod diffs;
mod hostile;
mod languages;
mod layout;
mod scripts;

use etio_syntax::{Language, Tree};

fn parse(language: &str, source: &str) -> Tree {
    Tree::parse(Language::named(language).unwrap(), source)
}

/// One small program in every language. Each has a function `take` that opens with the same guard.
fn samples() -> impl Iterator<Item = Tree> {
    macro_rules! samples {
        ($($language:literal: $extension:literal),+) => {
            [$(($language, include_str!(concat!("samples/stock.", $extension)))),+]
        };
    }
    let samples = samples!(
        "java": "java", "python": "py", "c": "c", "cpp": "cpp", "rust": "rs", "go": "go",
        "javascript": "js", "typescript": "ts", "tsx": "ts", "csharp": "cs", "ruby": "rb", "php": "php"
    );
    assert_eq!(samples.len(), Language::all().len());
    samples.into_iter().map(|(language, source)| parse(language, source))
}
