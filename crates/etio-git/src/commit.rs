//! Object ids, commits, and the pull requests, cherry-picks and reverts that a message names.

use std::fmt;

/// The object id of a commit, a tree or a file's content. It is displayed in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
pub struct Id(#[schemars(with = "String")] pub(crate) gix::ObjectId);

impl Id {
    /// Parses a full id. An abbreviated one gives `None`.
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        gix::ObjectId::from_hex(hex).ok().map(Self)
    }

    /// The SHA-256 id that a file with this content would have.
    pub fn of_content(content: &[u8]) -> Option<Self> {
        gix::objs::compute_hash(gix::hash::Kind::Sha256, gix::objs::Kind::Blob, content)
            .ok()
            .map(Self)
    }

    /// The id of the empty tree, in the same hash format as this id.
    pub(crate) fn empty_tree(self) -> Self {
        Self(self.0.kind().empty_tree())
    }

    /// The abbreviated id, for messages.
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(7).to_string()
    }
}

impl serde::Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Id {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let id = Self::from_hex(String::deserialize(from)?.as_bytes());
        id.ok_or_else(|| serde::de::Error::custom("expected a full object id"))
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
    /// Whether the commit has parents that this shallow clone lacks.
    pub is_boundary: bool,
    pub message: String,
    /// The name as `.mailmap` corrects it.
    pub author: String,
    /// The name in the commit object, which is also the one that GitHub reports.
    pub(crate) recorded_author: String,
    /// The author time, in seconds since 1970.
    pub authored: i64,
    /// The commit time, in seconds since 1970.
    pub time: i64,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default().trim_end()
    }

    /// The day on which it was committed, in UTC, as `2024-03-01`.
    pub fn day(&self) -> String {
        crate::dates::day(self.time)
    }

    /// The number of the pull request that this commit merges or squashes, from the message that a
    /// code host generated.
    pub fn pull_request(&self) -> Option<u64> {
        pull_request(self.subject(), &self.message)
    }

    pub(crate) fn pull_request_by_trailer(&self) -> Option<u64> {
        by_trailer(&self.message)
    }

    /// The source of this cherry-pick, from the line that `git cherry-pick -x` or the maintainers
    /// of stable branches add.
    pub(crate) fn picked_from(&self) -> Option<Id> {
        let by_line = |line: &str| {
            let line = line.trim_matches([' ', '[', ']', '(', ')', '.']);
            let upstream = || line.strip_prefix("commit ")?.strip_suffix(" upstream");
            let prefixes = ["cherry picked from commit ", "Upstream commit "];
            Id::from_hex(
                prefixes
                    .iter()
                    .find_map(|prefix| line.strip_prefix(prefix))
                    .or_else(upstream)?
                    .as_bytes(),
            )
        };
        self.message.lines().filter(|line| line.len() > 40).find_map(by_line)
    }

    pub(crate) fn reverted(&self) -> Option<Id> {
        // Git writes "Revert", and for the revert of a revert "Reapply".
        if !self.subject().starts_with("Re") {
            return None;
        }
        let (_, rest) = self.message.split_once("This reverts commit ")?;
        Id::from_hex(rest.split(['.', ',', ' ', '\n']).next()?.as_bytes())
    }
}

fn pull_request(subject: &str, message: &str) -> Option<u64> {
    let after = |prefix| leading_number(subject.strip_prefix(prefix)?);
    after("Merge pull request #")
        .or_else(|| after("Merged PR "))
        .or_else(|| by_trailer(message))
        .or_else(|| subject.strip_suffix(')')?.rsplit_once("(#")?.1.parse().ok())
}

fn by_trailer(message: &str) -> Option<u64> {
    const TRAILERS: [(&str, &str); 4] = [
        ("See merge request ", "!"),
        ("PR-URL: ", "/pull/"),
        ("Part-of: ", "/merge_requests/"),
        ("Part-of: ", "/pull/"),
    ];
    message.lines().rev().find_map(|line| {
        let number =
            |(key, mark)| leading_number(str::strip_prefix(line, key)?.rsplit_once(mark)?.1);
        TRAILERS.into_iter().find_map(number)
    })
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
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
            ("Cache\n\nPart-of: <https://example.org/team/http/-/merge_requests/412>", Some(412)),
            ("Cache headers, which closes #412", None),
            ("Cache headers (#412 is related)", None),
        ] {
            let subject = message.lines().next().unwrap();
            assert_eq!(pull_request(subject, message), expected, "{message}");
        }
    }
}
