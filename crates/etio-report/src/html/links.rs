//! The links of a page. A span links to a line of source on the page, or else to the forge.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Repository;
use crate::page::{Block, Location, Page, Span, Version};
use crate::terminal::{escaped, escaped_lines};

pub(super) struct Links<'a> {
    repository: Option<&'a Repository>,
    /// A number for each line that the page both names and shows.
    anchors: HashMap<Location, usize>,
    /// A line that is shown twice gets its anchor only once.
    placed: RefCell<HashSet<usize>>,
}

impl<'a> Links<'a> {
    pub(super) fn of(page: &'a Page) -> Self {
        let named: HashSet<&Location> = (page.blocks.iter().flat_map(Block::spans))
            .filter_map(|span| match span {
                Span::Place(_, location) => Some(location),
                _ => None,
            })
            .collect();
        let shown = page.blocks.iter().flat_map(shown_lines);
        let anchors = shown.filter(|location| named.contains(location)).zip(1..).collect();
        Self { repository: page.repository.as_ref(), anchors, placed: RefCell::default() }
    }

    /// The id for the element that shows this line, if a link leads there.
    pub(super) fn anchor(&self, version: &Version, file: &str, line: u64) -> Option<String> {
        let location = Location { version: version.clone(), file: file.to_owned(), line };
        let number = *self.anchors.get(&location)?;
        self.placed.borrow_mut().insert(number).then(|| format!("line-{number}"))
    }

    pub(super) fn line(&self, spans: &[Span]) -> Markup {
        html! { @for span in spans { (self.span(span)) } }
    }

    /// A heading is directly above the source that it names, so it links only to the forge.
    pub(super) fn heading(&self, spans: &[Span]) -> Markup {
        html! { @for span in spans { (linked(span, span.url(self.repository))) } }
    }

    pub(super) fn span(&self, span: &Span) -> Markup {
        let on_page = match span {
            Span::Place(_, location) => self.anchors.get(location).map(|it| format!("#line-{it}")),
            Span::Filter(name) => {
                Some(format!("#rows={}", utf8_percent_encode(name, NON_ALPHANUMERIC)))
            }
            _ => None,
        };
        linked(span, on_page.or_else(|| span.url(self.repository)))
    }
}

fn linked(span: &Span, target: Option<String>) -> Markup {
    let text = match span.is_code() {
        true => html! { code { (escaped(span.text())) } },
        false => html! { (escaped_lines(span.text())) },
    };
    html! {
        @match target {
            Some(target) => a .filter[matches!(span, Span::Filter(_))] href=(target) { (text) },
            None => (text),
        }
        @match span {
            Span::Commit(id) => (copy_icon(id, "Copy the full commit id")),
            Span::Copyable(text) => (copy_icon(text, "Copy")),
            _ => {},
        }
    }
}

/// The text that a button copies is stored as JSON, because HTML would change its carriage returns.
pub(super) fn json_string(text: &str) -> String {
    let json = serde_json::to_string(text).unwrap_or_default();
    // JSON does not escape the control characters above ASCII.
    let escape = |character: char| match character.is_control() {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    json.chars().map(escape).collect()
}

fn copy_icon(text: &str, label: &str) -> Markup {
    let json = json_string(text);
    html! { button .icon type="button" data-copy=(json) aria-label=(label) title=(label) {} }
}

fn shown_lines(block: &Block) -> Vec<Location> {
    let at = |version: &Version, file: &str, line: u64| Location {
        version: version.clone(),
        file: file.to_owned(),
        line,
    };
    match block {
        Block::Listing(it) => {
            it.lines.iter().map(|line| at(&it.version, &it.file, line.0.into())).collect()
        }
        Block::Diff(diff) => {
            let versions = [&Version::Earlier, &diff.version];
            let sides = diff.lines.iter().flat_map(|line| line.numbers.into_iter().zip(versions));
            let numbered = sides.filter_map(|(number, version)| {
                Some(at(version, &diff.file, number.filter(|&it| it > 0)? as u64))
            });
            numbered.collect()
        }
        _ => Vec::new(),
    }
}
