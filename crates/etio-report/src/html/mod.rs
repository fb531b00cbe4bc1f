//! Renders a page as one HTML file. The template engine escapes all text that is put into it.

mod graph;
mod links;
mod source;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::links::{Links, json_string};
use crate::Repository;
use crate::page::{Bar, Block, Explorer, Page, Revision, Span, Table, Tone};
use crate::terminal::{escaped, escaped_but_tabs, escaped_lines};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str =
    concat!(include_str!("page.js"), include_str!("table.js"), include_str!("explorer.js"));
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Further rows of a table go into a `<template>`, which the browser does not have to lay out.
const FIRST_ROWS: usize = 20;
/// Further bars are folded away.
const FIRST_BARS: usize = 20;

pub(crate) fn render(page: &Page) -> String {
    let answer = page.blocks.iter().find_map(|block| match block {
        Block::Verdict(_, answer, _) => Some(String::from_iter(answer.iter().map(Span::text))),
        _ => None,
    });
    let command = format!("etio {}", escaped(&page.command));
    let links = Links::of(page);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="referrer" content="no-referrer";
                link rel="icon" href="data:,";
                title { (command) @if let Some(answer) = answer { ": " (escaped(&answer)) } }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { (command) @if let Some(it) = &page.repository { (subject(it)) } }
                    button #theme type="button" { "Light or dark" }
                }
                main { @for it in &page.blocks { (block(it, &links)) "\n" } }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn subject(Repository { name, range, .. }: &Repository) -> Markup {
    html! { span { " in " (escaped(name)) @if let Some(range) = range { ", " (escaped(range)) } } }
}

impl Tone {
    fn class(self) -> &'static str {
        ["good", "bad", "unsure", "neutral"][self as usize]
    }
}

fn block(block: &Block, links: &Links) -> Markup {
    match block {
        Block::Verdict(tone, answer, lines) => html! {
            section .verdict .(tone.class()) {
                h2 { (links.line(answer)) }
                @for it in lines { p { (links.line(it)) } }
            }
        },
        Block::Section(title) => html! { h2 { (escaped(title)) } },
        Block::Heading(title) => html! { h3 { (links.heading(title)) } },
        Block::Text(text) => html! { p { (links.line(text)) } },
        Block::List(lines) => html! { ul { @for it in lines { li { (links.line(it)) } } } },
        Block::Steps(lines) => html! { ol .steps { @for it in lines { li { (links.line(it)) } } } },
        Block::Verbatim(caption, text) => html! {
            details { summary { (escaped(caption)) } pre tabindex="0" { (escaped_lines(text)) } }
        },
        Block::Patch(caption, text) => patch(caption, text),
        Block::Legend(actions) => source::legend(actions),
        Block::Table(rows) => table(rows, links),
        Block::Listing(listing) => source::listing(listing, links),
        Block::Diff(diff) => source::side_by_side(diff, links),
        Block::Timeline(revisions) => timeline(revisions, links),
        Block::Graph(graph) => graph::draw(graph),
        Block::Chart(bars) => chart(bars, links),
        Block::Explorer(graph) => explorer(graph),
    }
}

fn patch(caption: &str, text: &str) -> Markup {
    html! {
        div .patch {
            p {
                button type="button" data-copy=(json_string(text)) { "Copy the patch" } " "
                button .save type="button" { "Save it" } " "
                span .faint { "for " code { "git apply" } " at the root of the repository" }
            }
            details {
                summary { (escaped(caption)) }
                pre tabindex="0" { @for line in text.lines() { (escaped_but_tabs(line)) "\n" } }
            }
        }
    }
}

fn table(Table { columns, rows }: &Table, links: &Links) -> Markup {
    let is_figure = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).all(|cell| match cell {
            Span::Words(text) => {
                text.is_empty() || text.trim_end_matches('%').parse::<f64>().is_ok()
            }
            _ => false,
        })
    };
    let has_names = rows.iter().flatten().any(|cell| matches!(cell, Span::Filter(_)));
    let figures = Vec::from_iter((0..columns.len()).map(is_figure));
    let row = |cells: &[Span]| {
        html! {
            tr { @for (cell, &it) in cells.iter().zip(&figures) {
                td .figure[it] { (links.span(cell)) }
            } }
        }
    };
    let (first, rest) = rows.split_at(rows.len().min(FIRST_ROWS));
    html! {
        div .table .named[has_names] .wide[columns.len() > 2] {
            @if !rest.is_empty() || has_names {
                input type="search" placeholder="Filter" aria-label="Filter the rows";
            }
            div .scrolls {
                table {
                    thead { tr { @for (title, &it) in columns.iter().zip(&figures) {
                        th .figure[it] scope="col" { button type="button" { (escaped(title)) } }
                    } } }
                    tbody { @for cells in first { (row(cells)) } }
                }
            }
            @if !rest.is_empty() {
                template { @for cells in rest { (row(cells)) } }
                p .faint {
                    span role="status" { (FIRST_ROWS) " of " (rows.len()) } " "
                    button .more type="button" { "Show more" }
                }
            }
        }
    }
}

fn timeline(revisions: &[Revision], links: &Links) -> Markup {
    html! {
        ol .timeline {
            @for it in revisions {
                @if it.skipped > 0 {
                    li .gap { span { (etio_core::counted(it.skipped, "commit")) } }
                }
                li .(it.tone.class()) .marked[it.is_culprit] {
                    b { (it.result) }
                    div {
                        (links.span(&it.name))
                        @if let Some(span) = &it.pull_request { " " (links.span(span)) }
                    }
                    span title=(escaped(&it.caption)) { (escaped(&it.caption)) }
                }
            }
        }
    }
}

fn chart(bars: &[Bar], links: &Links) -> Markup {
    let max_count = bars.iter().map(|bar| bar.count).max().unwrap_or(0).max(1);
    let list = |bars: &[Bar]| {
        html! {
            dl .chart {
                @for Bar { label, count } in bars {
                    dt { (links.span(label)) }
                    @let width = 80.0 * *count as f64 / max_count as f64;
                    dd { i style=(format!("width:{width:.1}%")) {} (count) }
                }
            }
        }
    };
    let (first, rest) = bars.split_at(bars.len().min(FIRST_BARS));
    html! {
        (list(first))
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } (list(rest)) } }
    }
}

fn explorer(graph: &Explorer) -> Markup {
    html! {
        div .explorer data-graph=(serde_json::to_string(graph).unwrap_or_default()) {
            input type="search" placeholder="Find a method" aria-label="Find a method";
            ul .found {}
            h3 tabindex="-1" {}
            p .faint .note {}
            div .sides {
                section { h4 { "Called by" } ul .callers {} }
                section { h4 { "Calls" } ul .callees {} }
            }
        }
    }
}
