//! Selects the parts of a fix's message that the ranker may read.

use std::sync::LazyLock;

use regex::Regex;

/// Matches a trailer such as `Fixes: …` or `Reviewed-by: …`, but not `parser: …` or `Note: …`.
const TRAILER: &str = r"(?ix-u) ^ \s* (?:
    \w+ (?: -\w+ )+ | fix(?:es|ed)? | closes? | closed | resolves? | refs? | references? | see
  | cc | link | bug | issue | related | author | commit | amends | follows
) \s* :";

/// Matches the ways to name a commit other than by its id: a number, a link, or a word such as
/// "revert".
const REFERENCE: &str = r#"(?ix-u)
    revert | back(?:ed|ing|s)? [\ -]? out | cherry [\ -]? pick | \bamend | \b(?:fixup|squash)!
  | [\#!] \d+ | \b (?:gh|pr|mr) [\ -]? \d+ | \b r\d{3,} \b | \b (?:pull|merge) [\s-]+ requests? \b
  | https?:// | / (?:commits?|pulls?|merge_requests) /
  | \b (?:commit|patch|change(?:set)?) :? \s* [("'`]"#;

/// Six or more hexadecimal digits, optionally after the `g` of `git describe` or the `I` of Gerrit.
const HEX_WORD: &str = r"(?i-u)\b[gi]?([0-9a-f]{6,64})\b";

const MIN_WORDS_OF_QUOTATION: usize = 3;

static TRAILER_REGEX: LazyLock<Regex> = LazyLock::new(|| compile(TRAILER));
static REFERENCE_REGEX: LazyLock<Regex> = LazyLock::new(|| compile(REFERENCE));
static HEX_WORD_REGEX: LazyLock<Regex> = LazyLock::new(|| compile(HEX_WORD));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// How much of a fix's own message counts as evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageUse {
    /// The whole message counts: its words, the commits that it blames, and what it says about a
    /// cause outside the repository.
    Whole,
    /// Only the words of the paragraphs that name no commit, pull request or revert count. An
    /// evaluation must not read more, because its ground truth comes from the other paragraphs.
    Scrubbed,
    Ignored,
}

impl MessageUse {
    /// The text whose words are compared with the candidates. Its first line is the subject, or is
    /// empty if the subject was removed.
    pub(crate) fn text_of(self, message: &str, hidden_subjects: &[String]) -> String {
        match self {
            Self::Whole => without_trailers(message),
            Self::Scrubbed => scrubbed(message, hidden_subjects),
            Self::Ignored => String::new(),
        }
    }
}

/// Cuts each paragraph of the body at its first trailer, because a trailer may span several lines.
pub(crate) fn without_trailers(message: &str) -> String {
    let paragraphs = paragraphs(message).into_iter().enumerate();
    let kept = paragraphs.map(|(number, lines)| before_trailers(number, &lines));
    Vec::from_iter(kept).join("\n\n")
}

fn scrubbed(message: &str, hidden_subjects: &[String]) -> String {
    let mut kept = Vec::new();
    let mut follows_id = false;
    for (number, lines) in paragraphs(message).into_iter().enumerate() {
        let text = lines.join("\n");
        // An indented or quoted paragraph after a commit id is a quotation of that commit's
        // message.
        let is_quotation = follows_id && text.starts_with([' ', '\t', '>', '"', '(']);
        let has_id = has_commit_id(&text);
        follows_id = has_id || is_quotation;
        let has_subject = hidden_subjects.iter().any(|subject| repeats(&text, subject));
        if !follows_id && !has_subject && !REFERENCE_REGEX.is_match(&text) {
            kept.push(before_trailers(number, &lines));
        } else if number == 0 {
            kept.push(String::new());
        }
    }
    kept.join("\n\n")
}

fn paragraphs(message: &str) -> Vec<Vec<&str>> {
    let lines = Vec::from_iter(message.lines());
    let paragraphs = lines.split(|line| line.trim().is_empty());
    paragraphs.filter(|lines| !lines.is_empty()).map(<[_]>::to_vec).collect()
}

fn before_trailers(paragraph: usize, lines: &[&str]) -> String {
    let subject = usize::from(paragraph == 0);
    let body = lines[subject..].iter().take_while(|line| !TRAILER_REGEX.is_match(line));
    lines[..subject + body.count()].join("\n")
}

/// Whether the text quotes the words of a subject, not counting a prefix such as `parser: `.
fn repeats(text: &str, subject: &str) -> bool {
    let words = |text: &str| {
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
        Vec::from_iter(words.map(str::to_lowercase))
    };
    let subject = subject.rsplit_once(" (#").map_or(subject, |(title, _)| title);
    let wanted = words(subject.split_once(": ").map_or(subject, |(_, rest)| rest));
    wanted.len() >= MIN_WORDS_OF_QUOTATION
        && words(text).windows(wanted.len()).any(|run| run == wanted)
}

/// Whether the text contains something like a commit id. Six letters without a digit do not count,
/// because they are more often a word such as "facade".
fn has_commit_id(text: &str) -> bool {
    HEX_WORD_REGEX.captures_iter(text).any(|found| {
        let digits = &found[1];
        digits.len() > 6 || digits.bytes().any(|byte| byte.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrubbing_removes_each_paragraph_that_could_name_the_cause() {
        for paragraph in [
            "Fixes: 0123456789ab (\"Pad\nnames\")",
            "Names are padded.\nThat came with 0123ab.",
            "It is wrong since v1.2-3-g0123abc.",
            "The padding of #12 is wrong.",
            "The padding of GH-12 is wrong.",
            "See https://example.org/team/app/pull/12 on padding.",
            "This partly reverts the padding.",
            "The commit \"Pad names\" was wrong.",
            "commit 0123abc\nAuthor: A\n\n    Pad names\n\n    They look better so.",
            "This is a follow-up to: pad all\nnames.",
            "Cc: The Author <author@example.org>",
        ] {
            let message = format!("parser: Keep the facade\n\n{paragraph}\n\nIt overflows.\n");
            let kept = scrubbed(&message, &["parser: Pad all names (#3)".to_owned()]);
            let lines = Vec::from_iter(kept.lines().filter(|line| !line.is_empty()));
            assert_eq!(lines, ["parser: Keep the facade", "It overflows."], "{paragraph}");
        }
    }

    #[test]
    fn the_body_does_not_take_the_place_of_a_scrubbed_subject() {
        assert_eq!(scrubbed("Revert \"Pad names\"\n\nIt overflows.", &[]), "\n\nIt overflows.");
    }

    #[test]
    fn the_whole_message_loses_only_its_trailers() {
        let message = "fix: Keep names (#7)\n\nNote: 0123abc pads them.\nSigned-off-by: A\n <a@b>";
        assert_eq!(without_trailers(message), "fix: Keep names (#7)\n\nNote: 0123abc pads them.");
    }
}
