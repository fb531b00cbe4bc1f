//! Source in colours: shaded by suspicion, or old beside new.

use etio_changes::Action;
use etio_syntax::{Language, Token};
use maud::{Markup, html};

use crate::page::{Diff, DiffLine, Listing};
use crate::terminal::escaped;

/// Beyond this, a text is shown without colours.
const MOST_COLORED_BYTES: usize = 200_000;

type Pieces<'a> = Vec<(&'a str, Option<Action>)>;

pub(super) fn listing(Listing { file, marked, lines }: &Listing) -> Markup {
    let colored = colored(file, &Vec::from_iter(lines.iter().map(|line| vec![(&*line.1, None)])));
    html! {
        div .code tabindex="0" { table {
            @for ((number, _, score), text) in lines.iter().zip(colored) {
                tr .marked[number == marked] style=[score.map(|it| format!("--heat:{:.2}", it.clamp(0.0, 1.0)))] {
                    td .number { (number) }
                    td .text { (text) }
                    td .number { @if let Some(score) = score { (format!("{score:.2}")) } }
                }
            }
        } }
    }
}

pub(super) fn side_by_side(Diff { file, lines }: &Diff) -> Markup {
    let mut sides = [0, 1].map(|side| {
        let own = lines.iter().filter(|line| line.numbers[side].is_some());
        let pieces = own.map(|line| line.pieces.iter().map(|it| (&*it.0, it.1)).collect());
        colored(file, &Vec::from_iter(pieces)).into_iter()
    });
    let is_kept = |line: &DiffLine| line.numbers.iter().all(Option::is_some);
    let mut rows = Vec::new();
    for run in lines.chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        let mut numbers = [0, 1].map(|side| run.iter().filter_map(move |line| line.numbers[side]));
        while let halves @ ([Some(_), _] | [_, Some(_)]) = numbers.each_mut().map(Iterator::next) {
            rows.push(html! { tr { @for (side, number) in halves.into_iter().enumerate() {
                @let class = match number {
                    None => "absent",
                    Some(_) if is_kept(&run[0]) => "kept",
                    Some(_) => ["old", "new"][side],
                };
                td .number .(class) { @if let Some(number @ 1..) = number { (number) } }
                td .text .(class) { @if let Some(text) = number.and_then(|_| sides[side].next()) { (text) } }
            } } });
        }
    }
    html! { div .code .diff { table { @for row in rows { (row) } } } }
}

/// The lines are read together, since a string or a comment may span several.
fn colored(file: &str, lines: &[Pieces]) -> Vec<Markup> {
    let text =
        String::from_iter(lines.iter().flat_map(|line| line.iter().map(|it| it.0).chain(["\n"])));
    let language = Language::of_path(file).filter(|_| text.len() <= MOST_COLORED_BYTES);
    let tokens = language.map_or_else(|| vec![None; text.len()], |it| it.highlight(&text));
    let mut start = 0;
    let line = |pieces: &Pieces| {
        let mut spans = Vec::new();
        for &(piece, action) in pieces {
            let letters =
                Vec::from_iter(piece.char_indices().map(|(at, it)| (tokens[start + at], it)));
            let runs = letters.chunk_by(|a, b| a.0 == b.0).map(|run| {
                let text = escaped(String::from_iter(run.iter().map(|it| it.1)).trim_end_matches('\r'));
                html! { @if let Some(token) = run[0].0 { span .(class_of(token)) { (text) } } @else { (text) } }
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
