//! Limits on the work for one file, and the warnings that are given when one is reached.

use std::fmt;

/// How much work one file may take. Limits count work, not time, so results repeat exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A longer file is compared line by line. This also caps the parser's total number of steps.
    pub source_bytes: usize,
    /// A file on which the parser takes more steps than this per byte is compared line by line.
    pub parser_steps_per_byte: usize,
    /// The most pairs of changed statements that are scored in one function. If there are more, the
    /// statements are paired in order.
    pub candidate_pairs: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { source_bytes: 4 << 20, parser_steps_per_byte: 10, candidate_pairs: 250_000 }
    }
}

/// Why a tree or a diff is less exact than usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warning {
    /// The grammar could not parse some text, first at this line. Macros often cause this.
    SyntaxError { line: usize },
    /// The file is larger than [`Limits::source_bytes`], so its tree is a list of lines.
    TooLarge { bytes: usize, limit: usize },
    /// Parsing exceeded [`Limits::parser_steps_per_byte`], so the file's tree is a list of lines.
    TooHardToParse,
    /// The changes at this line of the new file exceeded [`Limits::candidate_pairs`].
    TooManyCandidates { line: usize },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SyntaxError { line } => {
                write!(f, "syntax error or macro at line {line}; changes near it may be misread")
            }
            Self::TooLarge { bytes, limit } => {
                write!(f, "{bytes} bytes is over the limit of {limit}; compared line by line")
            }
            Self::TooHardToParse => write!(f, "parsing took too many steps; compared line by line"),
            Self::TooManyCandidates { line } => {
                write!(f, "too much changed from line {line} on to find all moves; paired in order")
            }
        }
    }
}
