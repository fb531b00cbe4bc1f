//! What a page holds, whether it becomes HTML, Markdown or text. All of its text is plain, and each
//! renderer makes it harmless, so a view cannot let markup through.

use etio_changes::Action;
use serde::Serialize;

use crate::terminal::{is_commit_id, short};
use crate::{ForgeKind, Repository};

pub(crate) struct Page {
    /// The verb whose result it shows.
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
    /// Each leads to the next.
    Steps(Vec<Line>),
    /// Lines that must stay as they are, under a caption that unfolds them.
    Verbatim(String, String),
    /// The same, for a patch that the reader must be able to take out byte for byte.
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
    /// A whole id, which is shown cut short.
    Commit(String),
    /// Its text, and its number.
    PullRequest(String, u64),
    /// Code that names a line of source.
    Place(String, Location),
    /// A name that leads to the rows which have it, in the page's last table with such names.
    Filter(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) version: Version,
    pub(crate) file: String,
    /// 0 stands for none.
    pub(crate) line: u64,
}

/// The state of the project in which a line has its number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Version {
    /// The working tree, or the new side of a comparison.
    Today,
    Commit(String),
    /// The old side of a comparison, or another state that has no known id.
    Earlier,
}

/// Words and [`code`], one after the other.
macro_rules! phrase {
    ($($span:expr),* $(,)?) => { vec![$($crate::page::Span::from($span)),*] };
}
pub(crate) use phrase;

pub(crate) fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

/// Anything but a whole id, such as `uncommitted`, is plain code.
pub(crate) fn commit(name: &str) -> Span {
    if is_commit_id(name) { Span::Commit(name.to_owned()) } else { code(name) }
}

/// In the working tree. Line 0 stands for none.
pub(crate) fn place(file: &str, line: impl Into<u64>) -> Span {
    place_in(Version::Today, file, line)
}

pub(crate) fn place_in(version: Version, file: &str, line: impl Into<u64>) -> Span {
    let line = line.into();
    let text = if line == 0 { file.to_owned() } else { format!("{file}:{line}") };
    Span::Place(text, Location { version, file: file.to_owned(), line })
}

/// A name, such as a function's, that leads to a line in the working tree.
pub(crate) fn named_place(name: &str, file: &str, line: impl Into<u64>) -> Span {
    let location = Location { version: Version::Today, file: file.to_owned(), line: line.into() };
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

    /// Its page at the repository's forge.
    pub(crate) fn url(&self, repository: Option<&Repository>) -> Option<String> {
        let Repository { forge, head, .. } = repository?;
        let forge = forge.as_ref()?;
        match self {
            Self::Commit(id) => forge.commit(id),
            Self::PullRequest(text, _)
                if forge.kind == ForgeKind::GitLab && !text.contains('!') =>
            {
                None
            }
            Self::PullRequest(_, number) => forge.pull_request(*number),
            Self::Place(_, Location { version, file, line }) => match version {
                Version::Today => forge.line(head.as_ref()?, file, *line),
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
    /// Each with its number, and how suspect it is from 0 to 1.
    pub(crate) lines: Vec<(u32, String, Option<f64>)>,
}

pub(crate) struct Diff {
    /// Of the new side.
    pub(crate) version: Version,
    pub(crate) file: String,
    /// In the order of a unified diff.
    pub(crate) lines: Vec<DiffLine>,
}

pub(crate) struct DiffLine {
    /// Its number in the old and the new version, where it is in them; 0 if that is not known.
    pub(crate) numbers: [Option<usize>; 2],
    pub(crate) pieces: Vec<(String, Option<Action>)>,
}

impl DiffLine {
    /// As in a unified diff.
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

pub(crate) struct Revision {
    /// How many commits lie between the revision before and this one.
    pub(crate) skipped: usize,
    pub(crate) tone: Tone,
    pub(crate) result: &'static str,
    pub(crate) name: Span,
    pub(crate) pull_request: Option<Span>,
    pub(crate) caption: String,
    pub(crate) is_marked: bool,
}

/// A vertex or an edge stands out if its flag is set.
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
    /// From, to, what to say of it, and the methods on its way through a library.
    pub(crate) edges: Vec<(usize, usize, String, Vec<usize>)>,
}

#[derive(Serialize)]
pub(crate) struct ExploredMethod {
    pub(crate) name: String,
    /// With its package. Empty for a method of a library, which cannot be opened.
    pub(crate) qualified: String,
    /// What to know of it besides its calls.
    pub(crate) note: String,
}

impl Block {
    /// For the formats that have no pictures.
    pub(crate) fn as_table(&self) -> Option<Table> {
        let (columns, rows): (&[&str], _) = match self {
            Self::Timeline(revisions) => {
                let row = |it: &Revision| {
                    let result = if it.is_marked { "fails first" } else { it.result };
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

    /// Those that may name a line of source.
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

    /// Nothing, if it has no rows.
    pub(crate) fn table(&mut self, columns: &[&str], rows: impl IntoIterator<Item = Line>) {
        let (columns, rows) =
            (columns.iter().map(|&it| it.to_owned()).collect(), Vec::from_iter(rows));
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
