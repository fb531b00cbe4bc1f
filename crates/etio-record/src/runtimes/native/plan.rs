//! The plan for an executable or a library, which tells the probe where the project's basic blocks
//! are.
//!
//! The file has a header, and then a cell for every four bytes of code. The probe's header file
//! declares both.

use std::ops::Range;
use std::path::Path;

use etio_symbols::{CallSite, Module, Symbol};
use rustc_hash::FxHashMap;

use crate::detail::Detail;
use crate::sources::{Owner, Roots};

const FOREIGN_ENTRY: u32 = 1;
const CODE: u32 = 2;
const BLOCK: u32 = 3;
const ENTRY: u32 = 4;
const KIND_BITS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Harness {
    #[default]
    None,
    GoogleTest,
    Libtest,
}

/// A *site* is the code from one call of the block hook to the next. All addresses are relative to
/// the start of the module's code.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) runner: Harness,
    /// For a Rust test program, the name and the root file of its crate.
    pub(super) harness: Option<(String, String)>,
    /// The number of the first site. Sites are numbered across all plans.
    pub(super) first_site: u32,
    /// The address range of each site.
    pub(super) sites: Vec<Range<u32>>,
    /// The project's functions, by address.
    pub(super) instances: Vec<Instance>,
    /// The address ranges in those functions that came from the project's lines, in order.
    rows: Vec<Row>,
    pub(super) files: Vec<String>,
    /// A source file of the user's working tree that was compiled in place of the checkout's.
    pub(super) external_source: Option<String>,
}

/// A function, one instance of a generic function, or a closure.
pub(super) struct Instance {
    pub(super) symbol: String,
    pub(super) range: Range<u32>,
}

pub(super) struct Row {
    range: Range<u32>,
    pub(super) file: usize,
    pub(super) line: u32,
}

impl Plan {
    pub(super) fn instance_at(&self, address: u32) -> Option<usize> {
        let index =
            self.instances.partition_point(|it| it.range.start <= address).checked_sub(1)?;
        self.instances[index].range.contains(&address).then_some(index)
    }

    pub(super) fn rows(&self, range: &Range<u32>) -> &[Row] {
        let rows = &self.rows[self.rows.partition_point(|row| row.range.end <= range.start)..];
        &rows[..rows.partition_point(|row| row.range.start < range.end)]
    }
}

pub(super) struct Planner<'m> {
    module: &'m Module,
    roots: &'m Roots,
    start: u64,
    /// The file number of each path, or `None` if the path is not the project's.
    files: FxHashMap<&'m str, Option<usize>>,
    cells: Vec<u32>,
    landing_pads: Vec<u64>,
    pub(super) plan: Plan,
}

impl<'m> Planner<'m> {
    /// `site` is the return address of one call of the block hook. That call's target identifies
    /// all the other calls.
    pub(super) fn scan(module: &'m Module, site: u64, is_rust: bool, roots: &'m Roots) -> Self {
        let code = module.code_range();
        let cells = vec![0; ((code.end - code.start) / 4 + 1) as usize];
        let plan = Plan { runner: runner_of(module), ..Plan::default() };
        let mut planner = Self {
            module,
            roots,
            start: code.start,
            files: FxHashMap::default(),
            cells,
            landing_pads: module.landing_pads(),
            plan,
        };
        let known = module.calls(site.saturating_sub(6)..site).find(|call| call.returns_to == site);
        let Some(CallSite { target: hook, .. }) = known else { return planner };
        for symbol in module.symbols() {
            let calls = module.calls(symbol.range.clone()).filter(|call| call.target == hook);
            planner.add(symbol, &Vec::from_iter(calls), is_rust);
        }
        planner
    }

    fn add(&mut self, symbol: &Symbol, calls: &[CallSite], is_rust: bool) {
        let Some(entry) = calls.first() else { return };
        let module = self.module;
        let start = self.start;
        let offset = |at: u64| (at - start) as u32;
        let cell = |at: u64| ((at - start) / 4) as usize;
        let file = module.rows(symbol.range.clone()).next().and_then(|row| self.file(row.file));
        if file.is_none_or(|file| self.is_harness(symbol, file)) {
            if let Some(cell) = self.cells.get_mut(cell(entry.returns_to)) {
                *cell = FOREIGN_ENTRY;
            }
            return;
        }
        for row in module.rows(symbol.range.clone()) {
            if let Some(file) = self.file(row.file).filter(|_| row.line > 0) {
                let range = offset(row.range.start.max(symbol.range.start))
                    ..offset(row.range.end.min(symbol.range.end));
                self.plan.rows.push(Row { range, file, line: row.line });
            }
        }
        let first = self.plan.sites.len() as u32;
        self.cells[cell(symbol.range.start)..=cell(symbol.range.end - 1)]
            .fill(first << KIND_BITS | CODE);
        let ends = calls[1..].iter().map(|call| call.address).chain([symbol.range.end]);
        for ((site, call), end) in (first..).zip(calls).zip(ends) {
            // The code of an exception handler starts before its own call of the hook.
            let pads = &self.landing_pads
                [self.landing_pads.partition_point(|&it| it <= call.returns_to)..];
            let end = pads.first().map_or(end, |&pad| pad.min(end));
            // C code calls a separate hook at each function entry.
            let kind = if is_rust && site == first { ENTRY } else { BLOCK };
            self.cells[cell(call.returns_to)] = site << KIND_BITS | kind;
            self.plan.sites.push(offset(call.returns_to).min(offset(end) - 1)..offset(end));
        }
        let range = offset(symbol.range.start)..offset(symbol.range.end);
        self.plan.instances.push(Instance { symbol: symbol.name.clone(), range });
    }

    /// Recognises the `main` that rustc generates for a crate's tests, which claims the crate's
    /// first line.
    fn is_harness(&mut self, symbol: &Symbol, file: usize) -> bool {
        if self.plan.runner != Harness::Libtest || !symbol.name.contains("4main") {
            return false;
        }
        let name = etio_symbols::demangle(&symbol.name);
        let Some((name, "main")) = name.split_once("::") else { return false };
        self.plan.harness = Some((name.to_owned(), self.plan.files[file].clone()));
        true
    }

    fn file(&mut self, path: &'m str) -> Option<usize> {
        *self.files.entry(path).or_insert_with(|| match self.roots.owner_of(Path::new(path)) {
            Owner::Project(file) if self.roots.is_file(&file) => {
                let files = &mut self.plan.files;
                Some(files.iter().position(|known| *known == file).unwrap_or_else(|| {
                    files.push(file);
                    files.len() - 1
                }))
            }
            Owner::WorkingTree(file) => {
                self.plan.external_source.get_or_insert(file);
                None
            }
            _ => None,
        })
    }

    pub(super) fn to_bytes(&self, number: usize, detail: Detail, max_steps: usize) -> Vec<u8> {
        let code = self.module.code_range();
        let plan = &self.plan;
        let contexts = detail.max_contexts.min(1 << 28);
        let singles = detail.single_calls();
        let sites = plan.sites.len() as u32;
        let header = [
            number as u32,
            plan.first_site,
            sites,
            plan.runner as u32,
            contexts as u32,
            singles as u32,
            max_steps as u32,
        ];
        let mut bytes = [code.start, code.end - code.start].map(u64::to_ne_bytes).concat();
        bytes.extend(header.iter().chain(&self.cells).flat_map(|word| word.to_ne_bytes()));
        bytes
    }
}

fn runner_of(module: &Module) -> Harness {
    let names = module.symbols().iter().map(|symbol| &symbol.name).chain(module.imports());
    let runner = |name: &String| {
        if name.starts_with("_ZN7testing8UnitTest3Run") || name.starts_with("_ZN7testing4TestC") {
            Some(Harness::GoogleTest)
        } else {
            name.contains("4test16test_main_static").then_some(Harness::Libtest)
        }
    };
    names.into_iter().find_map(runner).unwrap_or_default()
}
