//! The result of `etio subgraphs`.

use std::io::{self, Write};

use etio_core::counted;
use etio_subgraphs::{EdgeScore, MiningReport, NamedEdge};

use crate::dot::quoted;
use crate::terminal::{FAINT, STRONG, escaped};

/// The text has the format of the input, so that it can be mined again.
pub fn text(survey: &MiningReport, top: usize, out: &mut dyn Write) -> io::Result<()> {
    let MiningReport { graphs, support, subgraphs, .. } = survey;
    let noun = if survey.closed { "closed subgraph" } else { "subgraph" };
    let found = counted(subgraphs.len(), noun);
    let graphs = counted(*graphs, "graph");
    writeln!(out, "{STRONG}# {found} in at least {support} of {graphs}{STRONG:#}")?;
    if !survey.scores.is_empty() {
        writeln!(out, "# Edges whose weights tell the classes apart, by information gain:")?;
    }
    for EdgeScore { from, to, label, gain, subgraph } in survey.scores.iter().take(top) {
        let [from, to, label] = [from, to, label].map(|word| escaped(word));
        let head = if survey.directed { ">" } else { "" };
        writeln!(out, "#   {gain:.3}  {from} -{label}-{head} {to}  in subgraph {subgraph}")?;
    }
    for (number, subgraph) in subgraphs.iter().enumerate().take(top) {
        writeln!(out, "\n{STRONG}t # {number} * {}{STRONG:#}", subgraph.support)?;
        for (vertex, label) in subgraph.vertices.iter().enumerate() {
            writeln!(out, "v {vertex} {}", escaped(label))?;
        }
        for edge in &subgraph.edges {
            writeln!(
                out,
                "{}",
                format!("e {} {} {}", edge.from, edge.to, caption(edge)).trim_end()
            )?;
        }
    }
    if let hidden @ 1.. = subgraphs.len().saturating_sub(top) {
        writeln!(out, "\n{FAINT}# and {hidden} more; --top or -o FILE shows them{FAINT:#}")?;
    }
    Ok(())
}

/// Draws a cluster for each subgraph.
pub fn dot(survey: &MiningReport, out: &mut dyn Write) -> io::Result<()> {
    let (kind, arrow) = if survey.directed { ("digraph", "->") } else { ("graph", "--") };
    writeln!(out, "{kind} subgraphs {{")?;
    for (number, subgraph) in survey.subgraphs.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{")?;
        writeln!(out, "    label=\"{number}: support {}\"", subgraph.support)?;
        for (vertex, label) in subgraph.vertices.iter().enumerate() {
            writeln!(out, "    v{number}_{vertex} [label={}]", quoted(label))?;
        }
        for edge @ NamedEdge { from, to, .. } in &subgraph.edges {
            let gain =
                edge.gain.filter(|&gain| gain > 0.0).map(|gain| format!(" (gain {gain:.3})"));
            let label = quoted(&(caption(edge) + &gain.unwrap_or_default()));
            writeln!(out, "    v{number}_{from} {arrow} v{number}_{to} [label={label}]")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

fn caption(edge: &NamedEdge) -> String {
    match edge.weight.filter(|_| !edge.label.is_empty()) {
        Some(weight) => format!("{} {}", escaped(edge.label), (weight * 1e6).round() / 1e6),
        None => escaped(edge.label),
    }
}
