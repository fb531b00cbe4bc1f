//! Reads graphs in the text format of gSpan, Gaston and similar miners.

use rustc_hash::FxHashMap;

use crate::{Edge, Graph};

/// The graphs of one file. Labels and classes are indices into `words`.
#[derive(Debug, Default, PartialEq)]
pub struct Collection {
    pub graphs: Vec<Graph>,
    pub names: Vec<String>,
    /// The class of each graph. Empty if the file gives no classes.
    pub classes: Vec<u32>,
    pub words: Vec<String>,
    /// Whether any edge states a weight.
    pub is_weighted: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error("it holds no graph; each begins with a line such as `t # 0`")]
    Empty,
}

#[derive(Default)]
struct Reader<'a> {
    collection: Collection,
    words: FxHashMap<&'a str, u32>,
    /// The index of each vertex of the current graph, by its name.
    vertices: FxHashMap<&'a str, u32>,
    is_in_graph: bool,
}

impl Collection {
    pub fn parse(text: &str) -> Result<Self, FormatError> {
        let text = text.replace("\r\n", "\n");
        let mut reader = Reader::default();
        for (line, content) in (1..).zip(text.split(['\n', '\r'])) {
            let words: Vec<&str> = content.split_whitespace().collect();
            reader.take(&words).map_err(|problem| FormatError::Line { line, problem })?;
        }
        Some(reader.collection).filter(|it| !it.graphs.is_empty()).ok_or(FormatError::Empty)
    }

    pub(crate) fn word(&self, index: u32) -> &str {
        &self.words[index as usize]
    }
}

impl<'a> Reader<'a> {
    fn take(&mut self, words: &[&'a str]) -> Result<(), String> {
        let Some((&first, rest)) = words.split_first() else { return Ok(()) };
        match (first, rest) {
            _ if first.starts_with(['#', '%']) => Ok(()),
            ("t" | "T", ["#", rest @ ..] | rest) => self.graph(rest),
            ("v" | "V" | "e" | "E", _) if !self.is_in_graph => {
                Err("a line such as `t # 0` must begin the graph first".to_owned())
            }
            ("v" | "V", &[name, label]) => self.vertex(name, label),
            ("v" | "V", _) => {
                Err("a vertex is `v ID LABEL`, with no space in the label".to_owned())
            }
            ("e" | "E", &[from, to]) => self.edge([from, to], "", None),
            ("e" | "E", &[from, to, label]) => self.edge([from, to], label, None),
            ("e" | "E", &[from, to, label, weight]) => self.edge([from, to], label, Some(weight)),
            ("e" | "E", _) => Err("an edge is `e FROM TO [LABEL [WEIGHT]]`".to_owned()),
            _ => {
                Err(format!("a line begins with `t`, `v` or `e`, and this one with `{first:.20}`"))
            }
        }
    }

    fn graph(&mut self, words: &[&'a str]) -> Result<(), String> {
        self.vertices.clear();
        // gSpan's files end with the line `t # -1`.
        self.is_in_graph = words != ["-1"];
        if !self.is_in_graph {
            return Ok(());
        }
        // In a miner's output, the name is followed by `* N`, which is the support and not a class.
        let class = words.get(1).filter(|&&word| word != "*").map(|word| self.intern(word));
        let Collection { graphs, names, classes, .. } = &mut self.collection;
        if !graphs.is_empty() && classes.is_empty() == class.is_some() {
            return Err("either every graph has a class, as in `t # 0 CLASS`, or none".to_owned());
        }
        names.push(words.first().map_or_else(|| graphs.len().to_string(), |&name| name.to_owned()));
        graphs.push(Graph::default());
        classes.extend(class);
        Ok(())
    }

    fn vertex(&mut self, name: &'a str, label: &'a str) -> Result<(), String> {
        if self.vertices.insert(name, self.vertices.len() as u32).is_some() {
            return Err(format!("this graph has a vertex `{name:.20}` already"));
        }
        let label = self.intern(label);
        self.current().labels.push(label);
        Ok(())
    }

    fn edge(
        &mut self,
        ends: [&str; 2],
        label: &'a str,
        weight: Option<&str>,
    ) -> Result<(), String> {
        let [from, to] = ends.map(|name| {
            let unknown = || format!("no `v` line of this graph has named `{name:.20}` so far");
            self.vertices.get(name).copied().ok_or_else(unknown)
        });
        self.collection.is_weighted |= weight.is_some();
        let weight = weight.map_or(Ok(1.0), |text| {
            let number = text.parse().ok().filter(|number: &f64| number.abs() < 1e100);
            number
                .ok_or_else(|| format!("the weight `{text:.20}` is not a number such as 3 or 0.5"))
        })?;
        let edge = Edge { from: from?, to: to?, label: self.intern(label), weight };
        self.current().edges.push(edge);
        Ok(())
    }

    fn current(&mut self) -> &mut Graph {
        self.collection.graphs.last_mut().expect("a graph has begun")
    }

    fn intern(&mut self, word: &'a str) -> u32 {
        let words = &mut self.collection.words;
        *self.words.entry(word).or_insert_with(|| {
            words.push(word.to_owned());
            words.len() as u32 - 1
        })
    }
}
