//! A commit, and what its message tells.

use std::fmt;

/// The name of a commit, a tree or a file's content. It prints whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub(crate) gix::ObjectId);

impl Id {
    pub(crate) fn from_hex(hex: &[u8]) -> Option<Self> {
        gix::ObjectId::from_hex(hex).ok().map(Self)
    }

    /// Enough of it for a message.
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(7).to_string()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// Empty for a root, and at the boundary of a shallow clone.
    pub parents: Vec<Id>,
    /// It has parents, which this shallow clone lacks.
    pub is_boundary: bool,
    pub message: String,
    pub author: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default().trim_end()
    }

    /// The pull request that this commit merges or squashes, by the words that forges write.
    pub fn pull_request(&self) -> Option<u64> {
        pull_request(self.subject(), &self.message)
    }
}

fn pull_request(subject: &str, message: &str) -> Option<u64> {
    let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let after = |prefix| number(subject.strip_prefix(prefix)?);
    let trailer = |prefix, mark| {
        let line = message.lines().rev().find_map(|line| line.strip_prefix(prefix))?;
        number(line.trim_end_matches('/').rsplit_once(mark)?.1)
    };
    after("Merge pull request #")
        .or_else(|| after("Merged PR "))
        .or_else(|| trailer("See merge request ", '!'))
        .or_else(|| trailer("PR-URL: ", '/'))
        .or_else(|| subject.strip_suffix(')')?.rsplit_once("(#")?.1.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_number_that_each_forge_writes() {
        for (message, expected) in [
            ("Merge pull request #412 from team/cache", Some(412)),
            ("Cache headers (#7) (#412)", Some(412)),
            ("Merged PR 412: Cache headers", Some(412)),
            ("Merge branch 'cache'\n\nSee merge request team/http!412", Some(412)),
            ("Cache headers\n\nPR-URL: https://example.org/team/http/pull/412", Some(412)),
            ("Cache headers, which closes #412", None),
            ("Cache headers (#412 is related)", None),
        ] {
            let subject = message.lines().next().unwrap();
            assert_eq!(pull_request(subject, message), expected, "{message}");
        }
    }
}
