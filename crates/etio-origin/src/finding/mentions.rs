//! Finds the issues that a message names, and the projects that they belong to.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MENTION: &str = r"(?ix-u)
    # A link, as a whole. In Markdown its text comes along, since that may be a bare number.
    (?: \[ [[:print:]--\[\]]* \] \( )?
    (?: https?:// (?<url> [[:graph:]--()<>,]+ )
      | (?<address> [\w.~%-]+ (?: :\d+ )? (?: /[\w.~%-]+ )*? /(?:issues|work_items)/ \d+ ) \b )
    # As team/app#12.
  | (?<project> [\w.-]+ (?: /[\w.-]+ )+ ) \# (?<qualified>\d+) \b
    # As #12, GH-12 or Bug 12.
  | (?: (?:^|[[:space:](\[,:])\# | \bgh- | \b(?:bug|bz|issue|bugzilla)[\ :\#]*\ ? )
    (?<number>\d+) \b
    # Anything else like LANG-12 is Jira's.
  | \b (?<jira> [a-z][a-z0-9_]+-\d+ ) \b";

/// The address of an issue, without its scheme.
const ADDRESS: &str = r"(?ix-u)
    ^ (?<host> [\w.~%-]+ (?: :\d+ )? )
    (?: (?: / (?<project> [\w.~%-]+ (?: /[\w.~%-]+ )*? ) )?? (?: /- )? /(?:issues|work_items)/
      | (?: /[\w.~%-]+ )* /(?: show_bug\.cgi\?id= | issue | bug/? ) )
    (?<number>\d+) \b
  | /(?:browse|issues)/ (?<jira> [a-z][a-z0-9_]+-\d+ ) \b";

/// A reference to an issue. The key is in upper case, and the other fields are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mention {
    pub(super) key: String,
    /// The tracker's host. It is present only if the mention is a link.
    pub(super) host: Option<String>,
    /// The project's path, such as `team/app`. It is absent for a bare number, and for a link to a
    /// tracker that serves a single project.
    pub(super) project: Option<String>,
}

pub(super) fn mentions_in(text: &str) -> impl Iterator<Item = Mention> {
    static REGEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(MENTION).expect("the pattern is valid"));
    REGEX.captures_iter(text).filter_map(|found| Mention::of(&found))
}

impl Mention {
    fn of(found: &Captures) -> Option<Self> {
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(ADDRESS).expect("the pattern is valid"));
        let link = found.name("url").or(found.name("address"));
        let in_link = link.map(|link| REGEX.captures(link.as_str()));
        let found = match &in_link {
            Some(address) => address.as_ref()?,
            None => found,
        };
        let part = |name| found.name(name).map(|it| it.as_str().to_lowercase());
        let key = ["qualified", "number", "jira"].into_iter().find_map(part)?;
        Some(Self { key: key.to_uppercase(), host: part("host"), project: part("project") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_in_each_trackers_spelling() {
        let message = "Bug 1 - lang-2: fix (#3), GH-4, https://example.org/show_bug.cgi?id=5, \
                       [LANG-6](https://example.org/jira/browse/LANG-6), https://example.org/bug-7";
        let keys = mentions_in(message).map(|mention| mention.key);
        assert_eq!(Vec::from_iter(keys), ["1", "LANG-2", "3", "4", "5", "LANG-6"]);
    }

    #[test]
    fn a_link_or_a_prefix_names_the_project() {
        for (text, host, project) in [
            ("See https://Example.org/A/lib-2/issues/7.", Some("example.org"), Some("a/lib-2")),
            ("Closes:https://example.org/a/b/c/-/work_items/7", Some("example.org"), Some("a/b/c")),
            ("example.org/a/b/-/issues/7#note_1", Some("example.org"), Some("a/b")),
            ("Bump [#7](https://example.org/a/b/issues/7)", Some("example.org"), Some("a/b")),
            ("https://bugs.example.org/issues/7", Some("bugs.example.org"), None),
            ("https://bugs.example.org/issue7", Some("bugs.example.org"), None),
            ("(a/b#7)", None, Some("a/b")),
        ] {
            let expected = Mention {
                key: "7".to_owned(),
                host: host.map(str::to_owned),
                project: project.map(str::to_owned),
            };
            assert_eq!(Vec::from_iter(mentions_in(text)), [expected], "{text}");
        }
    }
}
