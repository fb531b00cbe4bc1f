//! What a page holds, whether it becomes HTML or Markdown. All of its text is plain, and each
//! renderer makes it harmless, so a view cannot let markup through.

use etio_changes::Action;
use serde::Serialize;

pub(crate) struct Page {
    /// The verb whose result it shows.
    pub(crate) command: String,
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
    Table(Table),
    Listing(Listing),
    Diff(Diff),
    Timeline(Vec<Stop>),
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
}

/// Words and [`code`], one after the other.
macro_rules! phrase {
    ($($span:expr),* $(,)?) => { vec![$($crate::page::Span::from($span)),*] };
}
pub(crate) use phrase;

pub(crate) fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

/// Line 0 stands for none.
pub(crate) fn place(file: &str, line: impl Into<u64>) -> Span {
    match line.into() {
        0 => code(file),
        line => code(format!("{file}:{line}")),
    }
}

impl<T: Into<String>> From<T> for Span {
    fn from(words: T) -> Self {
        Self::Words(words.into())
    }
}

impl Span {
    pub(crate) fn text(&self) -> &str {
        let (Self::Words(text) | Self::Code(text)) = self;
        text
    }
}

pub(crate) struct Table {
    pub(crate) columns: Vec<String>,
    /// A span for each cell.
    pub(crate) rows: Vec<Line>,
}

pub(crate) struct Listing {
    pub(crate) file: String,
    /// The line that matters most.
    pub(crate) marked: u32,
    /// Each with its number, and how suspect it is from 0 to 1.
    pub(crate) lines: Vec<(u32, String, Option<f64>)>,
}

pub(crate) struct Diff {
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
    pub(crate) fn text(&self) -> String {
        self.pieces.iter().map(|piece| &*piece.0).collect()
    }
}

pub(crate) struct Stop {
    /// How many commits lie between the stop before and this one.
    pub(crate) skipped: usize,
    pub(crate) tone: Tone,
    pub(crate) result: &'static str,
    pub(crate) name: String,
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
    pub(crate) label: String,
    pub(crate) count: usize,
}

/// A graph too large to draw, which the reader opens one vertex at a time.
#[derive(Serialize)]
pub(crate) struct Explorer {
    pub(crate) names: Vec<String>,
    /// From, to, what to say of it, and the names on its way through a library.
    pub(crate) edges: Vec<(usize, usize, String, Vec<usize>)>,
}

impl Page {
    pub(crate) fn new(command: &str) -> Self {
        Self { command: command.to_owned(), blocks: Vec::new() }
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
