//! Highlighted source code: a listing that is shaded by suspiciousness, or a side-by-side diff.

use etio_changes::Action;
use etio_syntax::{Language, Token};
use maud::{Markup, html};

use super::links::Links;
use crate::page::{Diff, DiffLine, Listing, Version};
use crate::terminal::escaped;

/// Beyond this, a text is shown without colours.
const MAX_COLORED_BYTES: usize = 200_000;
/// Browsers limit the rows of a grid, so a long diff is made of several.
const MAX_GRID_ROWS: usize = 500;

type Pieces<'a> = Vec<(&'a str, Option<Action>)>;

pub(super) fn listing(Listing { version, file, marked, lines }: &Listing, links: &Links) -> Markup {
    let colored = colored(file, &Vec::from_iter(lines.iter().map(|line| vec![(&*line.1, None)])));
    html! {
        div .code tabindex="0" { table {
            @for ((number, _, score), text) in lines.iter().zip(colored) {
                @let id = links.anchor(version, file, (*number).into());
                @let shade = score.map(|it| format!("--score:{:.2}", it.clamp(0.0, 1.0)));
                tr .marked[number == marked] id=[id] style=[shade] {
                    td .number { (number) }
                    td .text { (text) }
                    td .number { @if let Some(score) = score { (format!("{score:.2}")) } }
                }
            }
        } }
    }
}

pub(super) fn legend(actions: &[Action]) -> Markup {
    let meaning = |action: Action| match action {
        Action::Insert => "inserted",
        Action::Delete => "deleted",
        Action::Update => "changed",
        Action::Move => "moved",
    };
    html! {
        p .faint {
            "Marked code is "
            @for &action in actions { mark .(action.name()) { (meaning(action)) } " " }
        }
    }
}

/// The old or the new half of a row in a side-by-side diff.
struct Half {
    class: &'static str,
    number: usize,
    /// The position of the line in a unified diff, which a narrow screen shows instead.
    order: usize,
    text: Markup,
}

/// Each side is one element, so that a selection stays within it. A grid aligns their rows.
pub(super) fn side_by_side(diff: &Diff, links: &Links) -> Markup {
    let rows = rows(diff);
    let sides = [("before", "Before", &Version::Earlier), ("after", "After", &diff.version)];
    html! {
        div .code .diff {
            div .titles { @for (_, title, _) in sides { b { (title) } } }
            @for rows in rows.chunks(MAX_GRID_ROWS) {
                div .sides style=(format!("--rows:{}", rows.len())) {
                    @for (side, (class, _, version)) in sides.into_iter().enumerate() {
                        div .side .(class) { @for row in rows { @match &row[side] {
                            None => div .line .absent {},
                            Some(Half { class, number, order, text }) => {
                                @let id = links.anchor(version, &diff.file, *number as u64);
                                @let number = (*number > 0).then_some(number);
                                @let style = format!("--order:{order}");
                                div .line .(class) id=[id] data-number=[number] style=(style) {
                                    span .text { (text) }
                                }
                            },
                        } } }
                    }
                }
            }
        }
    }
}

fn rows(Diff { file, lines, .. }: &Diff) -> Vec<[Option<Half>; 2]> {
    let is_kept = |line: &DiffLine| line.sign() == ' ';
    let mut sides = [0, 1].map(|side| {
        let side_lines =
            || lines.iter().enumerate().filter(move |(_, line)| line.numbers[side].is_some());
        let pieces =
            side_lines().map(|(_, line)| line.pieces.iter().map(|it| (&*it.0, it.1)).collect());
        side_lines().zip(colored(file, &Vec::from_iter(pieces))).map(
            move |((order, line), text)| {
                let class = if is_kept(line) { "kept" } else { ["old", "new"][side] };
                Half { class, number: line.numbers[side].unwrap_or(0), order, text }
            },
        )
    });
    let mut rows = Vec::new();
    for run in lines.chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        let counts = [0, 1].map(|side| run.iter().filter(|it| it.numbers[side].is_some()).count());
        for row in 0..counts[0].max(counts[1]) {
            rows.push([0, 1].map(|side| (row < counts[side]).then(|| sides[side].next())?));
        }
    }
    rows
}

/// The lines are highlighted as one text, since a string or a comment may span several.
fn colored(file: &str, lines: &[Pieces]) -> Vec<Markup> {
    let text =
        String::from_iter(lines.iter().flat_map(|line| line.iter().map(|it| it.0).chain(["\n"])));
    let language = Language::of_path(file).filter(|_| text.len() <= MAX_COLORED_BYTES);
    let tokens = language.map_or_else(|| vec![None; text.len()], |it| it.highlight(&text));
    let mut start = 0;
    let line = |pieces: &Pieces| {
        let mut spans = Vec::new();
        for &(piece, action) in pieces {
            let letters =
                Vec::from_iter(piece.char_indices().map(|(at, it)| (tokens[start + at], it)));
            let runs = letters.chunk_by(|a, b| a.0 == b.0).map(|run| {
                let text = String::from_iter(run.iter().map(|it| it.1));
                let text = escaped(text.trim_end_matches('\r'));
                match run[0].0 {
                    Some(token) => html! { span .(class_of(token)) { (text) } },
                    None => html! { (text) },
                }
            });
            let inner = html! { @for run in runs { (run) } };
            spans.push(match action {
                Some(action) => html! { mark .(action.name()) title=(action.name()) { (inner) } },
                None => inner,
            });
            start += piece.len();
        }
        start += 1;
        html! { @for span in spans { (span) } }
    };
    lines.iter().map(line).collect()
}

fn class_of(token: Token) -> &'static str {
    ["keyword", "string", "constant", "comment", "function", "type"][token as usize]
}
