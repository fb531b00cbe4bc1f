//! `etio subgraphs`: mines the frequent subgraphs of a set of graphs.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Args;
use etio_report::{json, subgraphs};
use etio_subgraphs::{Collection, Search, Stopped};

use crate::context::Context;
use crate::files::read_text;
use crate::format::Format;
use crate::status::Status;

const SHOWN_SUBGRAPHS: usize = 20;

#[derive(Args)]
#[command(after_help = "Example:\n  etio subgraphs graphs.txt --support 10% --closed")]
pub(crate) struct Arguments {
    /// The graphs, as lines of `t # NAME [CLASS]`, `v ID LABEL` and `e FROM TO [LABEL [WEIGHT]]`; -
    /// is standard input
    file: PathBuf,
    /// The minimum number of graphs that must contain a subgraph, such as 34 or 10%
    #[arg(long, value_name = "N")]
    support: Support,
    /// Only list closed subgraphs: omit one if a larger subgraph occurs in the same graphs
    #[arg(long)]
    closed: bool,
    /// Treat edges as directed, from their first vertex to their second
    #[arg(long)]
    directed: bool,
    /// Number of subgraphs to list [default: 20 on the screen, all in a file or another format]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Limit for the search, in millions of steps; beyond it, the support is doubled [default:
    /// 2000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    budget: Option<NonZeroU64>,
}

#[derive(Clone, Copy)]
enum Support {
    Count(usize),
    Percent(f64),
}

impl FromStr for Support {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let support = match text.trim().strip_suffix('%') {
            Some(percent) => {
                percent.trim().parse().ok().filter(|&it| it > 0.0 && it <= 100.0).map(Self::Percent)
            }
            None => text.trim().parse().ok().filter(|&count| count > 0).map(Self::Count),
        };
        support.ok_or("expected a number of graphs such as 34, or a percentage such as 10%")
    }
}

impl Support {
    fn min_graphs(self, graphs: usize) -> usize {
        match self {
            Self::Count(count) => count,
            // The small offset keeps a floating-point error from rounding a whole number up.
            Self::Percent(percent) => {
                (percent * graphs as f64 / 100.0 - 1e-9).ceil().max(1.0) as usize
            }
        }
    }
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Dot])?;
    let name = arguments.file.display();
    let collection = Collection::parse(&read_text(&arguments.file)?)
        .with_context(|| format!("cannot read {name}"))?;
    let graphs = collection.graphs.len();
    let defaults = Search::default();
    let search = Search {
        min_support: arguments.support.min_graphs(graphs),
        is_closed: arguments.closed,
        is_directed: arguments.directed,
        budget: arguments.budget.map_or(defaults.budget, |it| it.get().saturating_mul(1_000_000)),
        ..defaults
    };
    ensure!(search.min_support <= graphs, "--support is above the {graphs} graphs of {name}");
    let mut survey =
        collection.report(search, context.console).map_err(|stopped| match stopped {
            Stopped::OverBudget => anyhow!(
                "even at 100% support, {stopped}; try {}finer labels or a higher --budget",
                if search.is_closed { "" } else { "--closed, " }
            ),
            Stopped::Interrupted(interrupted) => interrupted.into(),
        })?;
    let is_for_screen = format == Format::Text && context.global.output.is_none();
    let top = arguments.top.unwrap_or(if is_for_screen { SHOWN_SUBGRAPHS } else { usize::MAX });
    if format != Format::Text {
        survey.subgraphs.truncate(top);
    }
    context.console.warn(&survey.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("subgraphs", &survey, out),
            Format::Jsonl => survey.subgraphs.iter().try_for_each(|item| json::line(item, out)),
            Format::Dot => subgraphs::dot(&survey, out),
            _ => subgraphs::text(&survey, top, out),
        }?)
    })?;
    Ok(Status::done_if(survey.support == search.min_support))
}
