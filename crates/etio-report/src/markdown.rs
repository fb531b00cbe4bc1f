//! A page as GitHub's Markdown, short enough for a comment.

use crate::page::{Block, Diff, Line, Listing, Page, Span, Table, phrase};
use crate::terminal::escaped;

/// GitHub takes 65,536 characters in a comment.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 10;
const MOST_LINES: usize = 40;
/// Of a listing, on each side of its marked line.
const CONTEXT_LINES: u32 = 3;
const LONGEST_SPAN: usize = 400;
/// It keeps a forge from taking `@name` for a mention, or `#1` for an issue.
const WORD_JOINER: char = '\u{2060}';

pub(crate) fn render(page: &Page) -> String {
    let mut text = String::new();
    for block in page.blocks.iter().filter_map(block) {
        if text.len() + block.len() > MOST_BYTES {
            return text + "The rest is left out; `--format html` has all.\n";
        }
        text += &(block + "\n\n");
    }
    text.trim_end().to_owned() + "\n"
}

fn block(block: &Block) -> Option<String> {
    let items = |lines: &[Line], mark: &str| {
        let items = lines.iter().take(MOST_ROWS).map(|it| format!("{mark} {}", line(it)));
        Vec::from_iter(items).join("\n") + &more(lines.len(), MOST_ROWS)
    };
    Some(match block {
        Block::Verdict(_, answer, lines) if lines.is_empty() => format!("## {}", line(answer)),
        Block::Verdict(_, answer, lines) => format!("## {}\n\n{}", line(answer), items(lines, "-")),
        Block::Section(title) => format!("### {}", words(title)),
        Block::Heading(title) => format!("#### {}", line(title)),
        Block::Text(text) => line(text),
        Block::List(lines) => items(lines, "-"),
        Block::Steps(lines) => items(lines, "1."),
        Block::Verbatim(caption, text) => {
            format!("{}\n\n{}", words(caption), fenced("", text.lines().map(str::to_owned)))
        }
        Block::Table(rows) => table(rows, MOST_ROWS),
        Block::Listing(lines) => listing(lines),
        Block::Diff(lines) => diff(lines),
        Block::Timeline(stops) => {
            let rows =
                stops.iter().map(|it| phrase![Span::Code(it.name.clone()), it.result, &it.caption]);
            let columns = ["Revision", "The test", "Subject"].map(Into::into).into();
            table(&Table { columns, rows: rows.collect() }, stops.len())
        }
        Block::Chart(bars) => {
            let rows = bars.iter().map(|bar| phrase![&bar.label, bar.count.to_string()]);
            let columns = ["Kind", "Count"].map(Into::into).into();
            table(&Table { columns, rows: rows.collect() }, MOST_ROWS)
        }
        Block::Graph(graph) => {
            let (name, sign) = (
                |it: usize| Span::Code(graph.vertices[it].0.clone()),
                if graph.is_directed { " → " } else { " – " },
            );
            let edges = graph
                .edges
                .iter()
                .map(|(from, to, label, _)| phrase![name(*from), sign, name(*to), " ", label]);
            items(&Vec::from_iter(edges), "-")
        }
        Block::Explorer(_) => return None,
    })
}

fn more(all: usize, shown: usize) -> String {
    if all > shown { format!("\n\nAnd {} more.", all - shown) } else { String::new() }
}

fn line(spans: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Words(text) => words(text),
        Span::Code(text) if text.is_empty() => String::new(),
        Span::Code(text) => {
            let (text, fence) = (clipped(text), "`".repeat(longest_fence(text) + 1));
            let gap = if text.starts_with(['`', ' ']) || text.ends_with('`') { " " } else { "" };
            format!("{fence}{gap}{text}{gap}{fence}")
        }
    };
    // Four spaces would begin a block of code.
    String::from_iter(spans.iter().map(span)).trim_start().to_owned()
}

fn clipped(text: &str) -> String {
    crate::terminal::clipped(text, LONGEST_SPAN)
}

fn words(text: &str) -> String {
    let (text, mut safe) = (clipped(&text.replace('\n', " ")), String::new());
    for (at, sign) in text.char_indices() {
        let is_before_word = text[at + sign.len_utf8()..].starts_with(char::is_alphabetic);
        let begins_block = text[..at].trim().bytes().all(|byte| byte.is_ascii_digit())
            && text[at + sign.len_utf8()..].chars().next().is_none_or(|next| " -=".contains(next));
        match sign {
            '@' => safe.extend([sign, WORD_JOINER]),
            '-' if text[..at].to_lowercase().ends_with("gh") => safe.extend([sign, WORD_JOINER]),
            '#' => safe.extend(['\\', sign, WORD_JOINER]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => {
                safe.extend(['\\', sign])
            }
            // As in a link, or the name of an emoji.
            ':' | '.' if is_before_word || text[at..].starts_with("://") => {
                safe.extend(['\\', sign])
            }
            '-' | '+' | '=' | '.' | ')' if begins_block => safe.extend(['\\', sign]),
            _ => safe.push(sign),
        }
    }
    safe
}

fn longest_fence(text: &str) -> usize {
    text.split(|sign| sign != '`').map(str::len).max().unwrap_or(0)
}

fn fenced(language: &str, lines: impl Iterator<Item = String>) -> String {
    let lines = Vec::from_iter(lines);
    let text = Vec::from_iter(lines.iter().take(MOST_LINES).map(|line| clipped(line))).join("\n");
    let fence = "`".repeat(longest_fence(&text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}{}", more(lines.len(), MOST_LINES))
}

fn table(Table { columns, rows }: &Table, most: usize) -> String {
    // Words have their bars escaped already, and a table takes the backslash from those in code.
    let cell = |span: &Span| match span {
        Span::Code(text) => line(&[Span::Code(text.replace('|', "\\|"))]),
        words => line(std::slice::from_ref(words)),
    };
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let head =
        [row(columns.iter().map(|it| words(it)).collect()), row(vec!["---".into(); columns.len()])];
    let body = rows.iter().take(most).map(|cells| row(cells.iter().map(cell).collect()));
    Vec::from_iter(head.into_iter().chain(body)).join("\n") + &more(rows.len(), most)
}

fn listing(Listing { marked, lines, .. }: &Listing) -> String {
    let near = lines.iter().filter(|line| line.0.abs_diff(*marked) <= CONTEXT_LINES);
    let mark = |number: &u32| if number == marked { '>' } else { ' ' };
    let row = |(number, text, score): &(u32, String, Option<f64>)| {
        let score = score.map_or(String::new(), |score| format!("{score:.2}"));
        format!("{number:>5} {score:4} {} {}", mark(number), escaped(text))
    };
    fenced("", near.map(row))
}

fn diff(Diff { lines, .. }: &Diff) -> String {
    let sign = |numbers: [Option<usize>; 2]| match numbers {
        [None, _] => '+',
        [_, None] => '-',
        _ => ' ',
    };
    fenced("diff", lines.iter().map(|line| format!("{}{}", sign(line.numbers), line.text())))
}
