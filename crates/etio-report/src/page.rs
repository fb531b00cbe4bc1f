//! The content of a page, which a renderer turns into HTML, Markdown or text. A page holds only
//! plain text, and each renderer escapes it, so no view can let markup from a project through.

use etio_changes::Action;
use serde::Serialize;

use crate::terminal::{is_commit_id, short};
use crate::{ForgeKind, Repository};

pub(crate) struct Page {
    /// The subcommand whose result the page shows, such as `why`.
    pub(crate) command: String,
    pub(crate) repository: Option<Repository>,
    pub(crate) blocks: Vec<Block>,
}

pub(crate) enum Block {
    /// An answer, and the lines that qualify it.
    Verdict(Tone, Line, Vec<Line>),
    Section(String),
    Heading(Line),
    Text(Line),
    List(Vec<Line>),
    /// A list in which each item leads to the next.
    Steps(Vec<Line>),
    /// A caption, and preformatted text that is folded away under it.
    Verbatim(String, String),
    /// A caption, and a patch that the user must be able to copy byte for byte.
    Patch(String, String),
    /// What the marks in the diffs below it mean.
    Legend(Vec<Action>),
    Table(Table),
    Listing(Listing),
    Diff(Diff),
    Timeline(Vec<Revision>),
    Graph(Graph),
    Chart(Vec<Bar>),
    Explorer(Explorer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Unsure,
    Neutral,
}

pub(crate) type Line = Vec<Span>;

#[derive(Clone)]
pub(crate) enum Span {
    Words(String),
    Code(String),
    /// Code that the reader will want to paste, such as a command.
    Copyable(String),
    /// A full commit id, which is shown abbreviated.
    Commit(String),
    /// The text to show, and the number of the pull request.
    PullRequest(String, u64),
    /// Code that names a line of source.
    Place(String, Location),
    /// A name that filters a table when it is clicked: the page's last table with such names.
    Filter(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) version: Version,
    pub(crate) file: String,
    /// Line 0 stands for the whole file.
    pub(crate) line: u64,
}

/// The version of the project that a line number refers to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Version {
    /// The working tree, or the new side of a comparison.
    WorkingTree,
    Commit(String),
    /// The old side of a comparison, or another state that has no known id.
    Earlier,
}

/// Builds a [`Line`] from strings and spans, such as those of [`code`].
macro_rules! phrase {
    ($($span:expr),* $(,)?) => { vec![$($crate::page::Span::from($span)),*] };
}
pub(crate) use phrase;

pub(crate) fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

/// A name that is not a full commit id, such as `uncommitted`, becomes plain code.
pub(crate) fn commit(name: &str) -> Span {
    if is_commit_id(name) { Span::Commit(name.to_owned()) } else { code(name) }
}

/// A line in the working tree. Line 0 stands for the whole file.
pub(crate) fn place(file: &str, line: impl Into<u64>) -> Span {
    place_in(Version::WorkingTree, file, line)
}

pub(crate) fn place_in(version: Version, file: &str, line: impl Into<u64>) -> Span {
    let line = line.into();
    let text = if line == 0 { file.to_owned() } else { format!("{file}:{line}") };
    Span::Place(text, Location { version, file: file.to_owned(), line })
}

/// A name, such as a function's, that leads to a line in the working tree.
pub(crate) fn named_place(name: &str, file: &str, line: impl Into<u64>) -> Span {
    let location =
        Location { version: Version::WorkingTree, file: file.to_owned(), line: line.into() };
    Span::Place(name.to_owned(), location)
}

impl<T: Into<String>> From<T> for Span {
    fn from(words: T) -> Self {
        Self::Words(words.into())
    }
}

impl Span {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Commit(id) => short(id),
            Self::Words(text)
            | Self::Code(text)
            | Self::Copyable(text)
            | Self::PullRequest(text, _)
            | Self::Place(text, _)
            | Self::Filter(text) => text,
        }
    }

    pub(crate) fn is_code(&self) -> bool {
        matches!(self, Self::Code(_) | Self::Copyable(_) | Self::Commit(_) | Self::Place(..))
    }

    /// The link for the span at the repository's forge, if it has one.
    pub(crate) fn url(&self, repository: Option<&Repository>) -> Option<String> {
        let Repository { forge, head, .. } = repository?;
        let forge = forge.as_ref()?;
        match self {
            Self::Commit(id) => forge.commit(id),
            // On GitLab, `#12` is an issue, and only `!12` is a merge request.
            Self::PullRequest(text, _)
                if forge.kind == ForgeKind::GitLab && !text.contains('!') =>
            {
                None
            }
            Self::PullRequest(_, number) => forge.pull_request(*number),
            Self::Place(_, Location { version, file, line }) => match version {
                Version::WorkingTree => forge.line(head.as_ref()?, file, *line),
                Version::Commit(id) => forge.line(id, file, *line),
                Version::Earlier => None,
            },
            _ => None,
        }
    }
}

pub(crate) struct Table {
    pub(crate) columns: Vec<String>,
    /// A span for each cell.
    pub(crate) rows: Vec<Line>,
}

pub(crate) struct Listing {
    pub(crate) version: Version,
    pub(crate) file: String,
    /// The line that matters most.
    pub(crate) marked: u32,
    /// The number and the text of each line, and its suspiciousness from 0 to 1.
    pub(crate) lines: Vec<(u32, String, Option<f64>)>,
}

pub(crate) struct Diff {
    /// The version of the new side.
    pub(crate) version: Version,
    pub(crate) file: String,
    /// In the order of a unified diff.
    pub(crate) lines: Vec<DiffLine>,
}

pub(crate) struct DiffLine {
    /// The line's number in the old and in the new version. It is `None` for a version that lacks
    /// the line, and 0 if the number is not known.
    pub(crate) numbers: [Option<usize>; 2],
    pub(crate) pieces: Vec<(String, Option<Action>)>,
}

impl DiffLine {
    /// The character before the line in a unified diff.
    pub(crate) fn sign(&self) -> char {
        match self.numbers {
            [None, _] => '+',
            [_, None] => '-',
            _ => ' ',
        }
    }

    pub(crate) fn text(&self) -> String {
        self.pieces.iter().map(|piece| &*piece.0).collect()
    }
}

/// A revision on the timeline of a bisection.
pub(crate) struct Revision {
    /// How many commits lie between the revision before and this one.
    pub(crate) skipped: usize,
    pub(crate) tone: Tone,
    pub(crate) result: &'static str,
    pub(crate) name: Span,
    pub(crate) pull_request: Option<Span>,
    pub(crate) caption: String,
    pub(crate) is_culprit: bool,
}

/// A vertex is a label and a flag. An edge is the indices of two vertices, a label and a flag. The
/// flag highlights the vertex or the edge.
pub(crate) struct Graph {
    pub(crate) vertices: Vec<(String, bool)>,
    pub(crate) edges: Vec<(usize, usize, String, bool)>,
    pub(crate) is_directed: bool,
}

pub(crate) struct Bar {
    pub(crate) label: Span,
    pub(crate) count: usize,
}

/// A graph too large to draw, which the reader opens one vertex at a time.
#[derive(Serialize)]
pub(crate) struct Explorer {
    pub(crate) methods: Vec<ExploredMethod>,
    /// The caller, the callee, a caption, and the library methods between the two.
    pub(crate) edges: Vec<(usize, usize, String, Vec<usize>)>,
}

#[derive(Serialize)]
pub(crate) struct ExploredMethod {
    pub(crate) name: String,
    /// The name with its package. It is empty for a method of a library, which cannot be opened.
    pub(crate) qualified: String,
    /// A remark, for example that the method is unreachable.
    pub(crate) note: String,
}

impl Block {
    /// A timeline, chart or graph as a table, for the formats that have no pictures.
    pub(crate) fn as_table(&self) -> Option<Table> {
        let (columns, rows): (&[&str], _) = match self {
            Self::Timeline(revisions) => {
                let row = |it: &Revision| {
                    let result = if it.is_culprit { "fails (first bad commit)" } else { it.result };
                    phrase![it.name.clone(), result, &it.caption]
                };
                (&["Revision", "The test", "Subject"], revisions.iter().map(row).collect())
            }
            Self::Chart(bars) => {
                let row = |bar: &Bar| phrase![bar.label.clone(), bar.count.to_string()];
                (&["Kind", "Count"], bars.iter().map(row).collect())
            }
            Self::Graph(Graph { vertices, edges, .. }) => {
                let name = |vertex: usize| code(&vertices[vertex].0);
                let rows = edges.iter().map(|it| phrase![name(it.0), name(it.1), &it.2]);
                (&["From", "To", "Label"], rows.collect())
            }
            _ => return None,
        };
        Some(Table { columns: columns.iter().map(|&it| it.to_owned()).collect(), rows })
    }

    /// The spans of the block that may link to a line of source.
    pub(crate) fn spans(&self) -> Vec<&Span> {
        match self {
            Self::Verdict(_, answer, lines) => {
                answer.iter().chain(lines.iter().flatten()).collect()
            }
            Self::Heading(line) | Self::Text(line) => line.iter().collect(),
            Self::List(lines) | Self::Steps(lines) | Self::Table(Table { rows: lines, .. }) => {
                lines.iter().flatten().collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Page {
    pub(crate) fn new(command: &str, repository: Option<Repository>) -> Self {
        Self { command: command.to_owned(), repository, blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn section(&mut self, title: impl Into<String>) {
        self.add(Block::Section(title.into()));
    }

    /// Adds a table, unless it has no rows.
    pub(crate) fn table(&mut self, columns: &[&str], rows: impl IntoIterator<Item = Line>) {
        let columns = columns.iter().map(|&it| it.to_owned()).collect();
        let rows = Vec::from_iter(rows);
        if !rows.is_empty() {
            self.add(Block::Table(Table { columns, rows }));
        }
    }

    pub(crate) fn warnings(&mut self, warnings: &[String]) {
        if !warnings.is_empty() {
            self.section("Warnings");
            self.table(&["Warning"], warnings.iter().map(|warning| phrase![warning]));
        }
    }
}
