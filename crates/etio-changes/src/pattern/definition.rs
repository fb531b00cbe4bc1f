//! The result of parsing a pattern, whether it is written as XML or as code.

/// One pattern as it is written in a file. The fields are those of [`Pattern`](super::Pattern).
pub(super) struct Definition<Body> {
    pub name: String,
    pub about: String,
    pub dissection: Option<String>,
    pub warnings: Vec<String>,
    pub spans_files: bool,
    /// What the pattern matches, in the representation of its form.
    pub body: Body,
}
