//! A page as one HTML file. The template engine escapes all that is put into it.

mod graph;
mod source;

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use crate::page::{Bar, Block, Explorer, Page, Span, Stop, Table, Tone};
use crate::terminal::{escaped, escaped_lines};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Further rows wait in a template, which costs the browser no layout.
const FIRST_ROWS: usize = 20;

pub(crate) fn render(page: &Page) -> String {
    let answer = page.blocks.iter().find_map(|block| match block {
        Block::Verdict(_, answer, _) => Some(String::from_iter(answer.iter().map(Span::text))),
        _ => None,
    });
    let command = format!("etio {}", escaped(&page.command));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (command) @if let Some(answer) = answer { ": " (escaped(&answer)) } }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header { h1 { (command) } button #theme type="button" { "Light or dark" } }
                main { @for block in &page.blocks { (block) "\n" } }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

impl Render for Span {
    fn render(&self) -> Markup {
        match self {
            Self::Words(text) => html! { (escaped_lines(text)) },
            Self::Code(text) => html! { code { (escaped(text)) } },
        }
    }
}

fn line(spans: &[Span]) -> Markup {
    html! { @for span in spans { (span) } }
}

impl Tone {
    fn class(self) -> &'static str {
        ["good", "bad", "unsure", "neutral"][self as usize]
    }
}

impl Render for Block {
    fn render(&self) -> Markup {
        match self {
            Self::Verdict(tone, answer, lines) => html! {
                section .verdict .(tone.class()) { h2 { (line(answer)) } @for it in lines { p { (line(it)) } } }
            },
            Self::Section(title) => html! { h2 { (escaped(title)) } },
            Self::Heading(title) => html! { h3 { (line(title)) } },
            Self::Text(text) => html! { p { (line(text)) } },
            Self::List(lines) => html! { ul { @for it in lines { li { (line(it)) } } } },
            Self::Steps(lines) => html! { ol .steps { @for it in lines { li { (line(it)) } } } },
            Self::Verbatim(caption, text) => html! {
                details { summary { (escaped(caption)) } pre tabindex="0" { (escaped_lines(text)) } }
            },
            Self::Table(rows) => table(rows),
            Self::Listing(listing) => source::listing(listing),
            Self::Diff(diff) => source::side_by_side(diff),
            Self::Timeline(stops) => timeline(stops),
            Self::Graph(graph) => graph::draw(graph),
            Self::Chart(bars) => chart(bars),
            Self::Explorer(graph) => explorer(graph),
        }
    }
}

fn table(Table { columns, rows }: &Table) -> Markup {
    let is_figure = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).all(|cell| match cell {
            Span::Words(text) => {
                text.is_empty() || text.trim_end_matches('%').parse::<f64>().is_ok()
            }
            Span::Code(_) => false,
        })
    };
    let figures = Vec::from_iter((0..columns.len()).map(is_figure));
    let row = |cells: &[Span]| html! { tr { @for (cell, &it) in cells.iter().zip(&figures) { td .figure[it] { (cell) } } } };
    let (first, rest) = rows.split_at(rows.len().min(FIRST_ROWS));
    html! {
        div .table {
            @if !rest.is_empty() { input type="search" placeholder="Filter" aria-label="Filter the rows"; }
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
                p .faint { span role="status" { (FIRST_ROWS) " of " (rows.len()) } " " button .more type="button" { "Show more" } }
            }
        }
    }
}

fn timeline(stops: &[Stop]) -> Markup {
    html! {
        ol .timeline tabindex="0" {
            @for stop in stops {
                @if stop.skipped > 0 { li .gap { span { (etio_core::counted(stop.skipped, "commit")) } } }
                li .(stop.tone.class()) .marked[stop.is_marked] {
                    b { (stop.result) } code { (escaped(&stop.name)) } span title=(escaped(&stop.caption)) { (escaped(&stop.caption)) }
                }
            }
        }
    }
}

fn chart(bars: &[Bar]) -> Markup {
    let most = bars.iter().map(|bar| bar.count).max().unwrap_or(0).max(1);
    html! {
        dl .chart {
            @for Bar { label, count } in bars {
                dt { (escaped(label)) }
                dd { i style=(format!("width:{:.1}%", 90.0 * *count as f64 / most as f64)) {} (count) }
            }
        }
    }
}

fn explorer(graph: &Explorer) -> Markup {
    html! {
        div .explorer data-graph=(serde_json::to_string(graph).unwrap_or_default()) {
            input type="search" placeholder="Find a method" aria-label="Find a method";
            ul .found {}
            h3 tabindex="-1" {}
            div .sides {
                section { h4 { "Called by" } ul .callers {} }
                section { h4 { "Calls" } ul .callees {} }
            }
        }
    }
}
