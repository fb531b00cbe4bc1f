//! This example implements all four extension points, to find the functions that gained statements
//! between the releases of a file.
//!
//! Run it with `cargo run -p etio-changes --example growing_functions`.

use std::io::{self, Write};

use etio_changes::{
    Action, Analyser, FileDiff, FilePair, Filter, Header, Input, InputError, Miner, Outcome,
    Output, Presence,
};
use etio_core::Unwatched;

const RELEASES: [(&str, &str); 3] = [
    ("1.0", "def pay(cart):\n    charge(cart)\n"),
    ("1.1-beta", "def pay(cart):\n    log(cart)\n    charge(cart)\n"),
    ("1.1", "def pay(cart):\n    log(cart)\n    check(cart)\n    charge(cart)\n    thank()\n"),
];

/// An input that is held in memory. Each revision compares a release with the one before it.
struct Releases;

impl Input for Releases {
    fn count(&self) -> usize {
        RELEASES.len() - 1
    }

    fn header(&self, index: usize) -> Result<Header, InputError> {
        Ok(Header { name: RELEASES[index + 1].0.to_owned(), ..Header::default() })
    }

    fn files(
        &self,
        index: usize,
        _: &dyn Fn(&FilePair) -> bool,
    ) -> Result<Vec<FilePair>, InputError> {
        let texts = Some([index, index + 1].map(|release| RELEASES[release].1.to_owned()));
        let (old_path, new_path) = ("shop.py".to_owned(), "shop.py".to_owned());
        Ok(vec![FilePair {
            old_path,
            new_path,
            presence: Presence::Both,
            texts,
            text_starts: [0; 2],
            is_recoded: false,
        }])
    }
}

struct NoBetas;

impl Filter for NoBetas {
    fn wants_revision(&self, header: &Header) -> bool {
        !header.name.ends_with("beta")
    }
}

/// An analyser that returns the name of the enclosing function for each inserted statement.
struct Growth;

impl Analyser for Growth {
    type Finding = Vec<String>;

    fn analyse(&self, _: &Header, _: &[FilePair], diffs: &[FileDiff]) -> Vec<String> {
        let operations = diffs.iter().flat_map(|diff| diff.operations());
        let added = operations.filter(|it| it.action == Action::Insert && it.node.is_statement());
        let functions = added.filter_map(|it| it.node.ancestors().find(|node| node.is_function()));
        functions.map(|function| function.qualified_name()).collect()
    }
}

struct Lines<W>(W);

impl<W: Write> Output<Vec<String>> for Lines<W> {
    fn take(&mut self, outcome: Outcome<Vec<String>>) -> io::Result<()> {
        for same in outcome.finding.unwrap_or_default().chunk_by(|a, b| a == b) {
            writeln!(self.0, "{}: {} gained {}", outcome.header.name, same[0], same.len())?;
        }
        Ok(())
    }
}

fn report(out: impl Write) -> io::Result<()> {
    Miner::new(&Releases, &NoBetas, &Growth).run(&mut Lines(out), &Unwatched)
}

fn main() -> io::Result<()> {
    report(io::stdout())
}

#[test]
fn the_beta_is_passed_over() {
    let mut out = Vec::new();
    report(&mut out).unwrap();
    assert_eq!(out, b"1.1: pay gained 2\n");
}
