//! Renders a page as GitHub Flavored Markdown that is short enough for a comment.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::Repository;
use crate::page::{Block, Diff, Line, Listing, Page, Span, Table};
use crate::terminal::{escaped, escaped_but_tabs};

/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 60_000;
/// A longer patch is left out entirely, since part of a patch is useless.
const MAX_PATCH_BYTES: usize = 16_000;
const MAX_ROWS: usize = 10;
const MAX_LINES: usize = 40;
/// A listing shows this many lines before and after its marked line.
const CONTEXT_LINES: u32 = 3;
const MAX_SPAN_LENGTH: usize = 400;
/// This invisible character stops a forge from linking `@name` to a user, or `#1` to an issue.
const WORD_JOINER: char = '\u{2060}';

pub(crate) fn render(page: &Page) -> String {
    let mut text = String::new();
    for block in page.blocks.iter().filter_map(|it| block(it, page.repository.as_ref())) {
        if text.len() + block.len() > MAX_BYTES {
            return text + "The rest is left out; `--format html` has everything.\n";
        }
        text += &(block + "\n\n");
    }
    text.trim_end().to_owned() + "\n"
}

fn block(block: &Block, repository: Option<&Repository>) -> Option<String> {
    let line = |spans: &[Span]| line(spans, repository);
    let items = |lines: &[Line], mark: &str, max: usize| {
        let items = lines.iter().take(max).map(|it| format!("{mark} {}", line(it)));
        Vec::from_iter(items).join("\n") + &more(lines.len(), max)
    };
    Some(match block {
        Block::Verdict(_, answer, lines) if lines.is_empty() => format!("## {}", line(answer)),
        Block::Verdict(_, answer, lines) => {
            format!("## {}\n\n{}", line(answer), items(lines, "-", lines.len()))
        }
        Block::Section(title) => format!("### {}", escaped_prose(title)),
        Block::Heading(title) => format!("#### {}", line(title)),
        Block::Text(text) => line(text),
        Block::List(lines) => items(lines, "-", MAX_ROWS),
        Block::Steps(lines) => items(lines, "1.", MAX_ROWS),
        Block::Verbatim(caption, text) => {
            format!(
                "{}\n\n{}",
                escaped_prose(caption),
                excerpt("", text.lines().map(str::to_owned))
            )
        }
        Block::Patch(caption, text) => format!("{}\n\n{}", escaped_prose(caption), patch(text)),
        Block::Table(rows) => table(rows, MAX_ROWS, repository),
        Block::Listing(lines) => listing(lines),
        Block::Diff(lines) => diff(lines),
        Block::Timeline(revisions) => table(&block.as_table()?, revisions.len(), repository),
        _ => table(&block.as_table()?, MAX_ROWS, repository),
    })
}

fn more(all: usize, shown: usize) -> String {
    if all > shown { format!("\n\nAnd {} more.", all - shown) } else { String::new() }
}

fn line(spans: &[Span], repository: Option<&Repository>) -> String {
    let span = |span: &Span| {
        let text = match span {
            // Text that is meant to be pasted is never cut short.
            Span::Copyable(text) => code(&escaped(text)),
            _ if span.is_code() => code(&clipped(span.text())),
            _ => escaped_prose(span.text()),
        };
        match span.url(repository) {
            Some(url) => format!("[{text}]({url})"),
            None => text,
        }
    };
    // Four spaces would begin a block of code.
    String::from_iter(spans.iter().map(span)).trim_start().to_owned()
}

fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let fence = "`".repeat(longest_backtick_run(text) + 1);
    let gap = if text.starts_with(['`', ' ']) || text.ends_with('`') { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn clipped(text: &str) -> String {
    crate::terminal::clipped(text, MAX_SPAN_LENGTH)
}

/// Escapes everything that Markdown or a forge could take for markup, a mention or a link.
fn escaped_prose(text: &str) -> String {
    let text = clipped(&text.replace('\n', " "));
    let mut safe = String::new();
    for (at, character) in text.char_indices() {
        let is_before_word = text[at + character.len_utf8()..].starts_with(char::is_alphabetic);
        let begins_block = text[..at].trim().bytes().all(|byte| byte.is_ascii_digit())
            && text[at + character.len_utf8()..]
                .chars()
                .next()
                .is_none_or(|next| " -=".contains(next));
        match character {
            '@' => safe.extend([character, WORD_JOINER]),
            '-' if text[..at].to_lowercase().ends_with("gh") => {
                safe.extend([character, WORD_JOINER])
            }
            '#' => safe.extend(['\\', character, WORD_JOINER]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => {
                safe.extend(['\\', character])
            }
            // These could begin a link, or the name of an emoji.
            ':' | '.' if is_before_word || text[at..].starts_with("://") => {
                safe.extend(['\\', character])
            }
            '-' | '+' | '=' | '.' | ')' if begins_block => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// `text` ends with a line break.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{text}{fence}")
}

fn excerpt(language: &str, lines: impl Iterator<Item = String>) -> String {
    let lines = Vec::from_iter(lines);
    let shown = String::from_iter(lines.iter().take(MAX_LINES).map(|line| clipped(line) + "\n"));
    fenced(language, &shown) + &more(lines.len(), MAX_LINES)
}

/// Rendered Markdown loses carriage returns, and other control characters must be escaped. So a
/// patch that has either is followed by a command that applies its exact bytes.
fn patch(text: &str) -> String {
    if text.len() > MAX_PATCH_BYTES {
        return "The patch is too long for a comment; `--format html` has it.".to_owned();
    }
    let line = |line: &str| match line.strip_suffix('\r') {
        Some(line) => escaped_but_tabs(line) + "\r\n",
        None => escaped_but_tabs(line) + "\n",
    };
    let shown = String::from_iter(text.split_terminator('\n').map(line));
    if shown == text && !text.contains('\r') {
        return fenced("diff", &shown);
    }
    let command = format!("echo {} | base64 -d | git apply\n", BASE64.encode(text));
    format!(
        "{}\n\nThe patch has characters that Markdown does not keep, such as CRLF line endings. \
         This command applies it exactly:\n\n{}",
        fenced("diff", &shown),
        fenced("sh", &command)
    )
}

fn table(Table { columns, rows }: &Table, max: usize, repository: Option<&Repository>) -> String {
    // A bar would end the cell. In prose it is escaped already. In code it needs a backslash too,
    // which the table's parser removes again.
    let cell = |span: &Span| {
        let text = line(std::slice::from_ref(span), repository);
        if span.is_code() { text.replace('|', "\\|") } else { text }
    };
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let head = [
        row(columns.iter().map(|it| escaped_prose(it)).collect()),
        row(vec!["---".into(); columns.len()]),
    ];
    let body = rows.iter().take(max).map(|cells| row(cells.iter().map(cell).collect()));
    Vec::from_iter(head.into_iter().chain(body)).join("\n") + &more(rows.len(), max)
}

fn listing(Listing { marked, lines, .. }: &Listing) -> String {
    let near = lines.iter().filter(|line| line.0.abs_diff(*marked) <= CONTEXT_LINES);
    let mark = |number: &u32| if number == marked { '>' } else { ' ' };
    let row = |(number, text, score): &(u32, String, Option<f64>)| {
        let score = score.map_or(String::new(), |score| format!("{score:.2}"));
        format!("{number:>5} {score:4} {} {}", mark(number), escaped(text))
    };
    excerpt("", near.map(row))
}

fn diff(Diff { lines, .. }: &Diff) -> String {
    let texts = lines.iter().map(|line| format!("{}{}", line.sign(), line.text()));
    excerpt("diff", texts.map(|text| text.trim_end_matches('\r').to_owned()))
}
