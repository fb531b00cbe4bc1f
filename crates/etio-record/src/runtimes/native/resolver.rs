//! From the sites and addresses on a sheet to functions and lines.

use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use etio_runs::{Function, Line, Trace};
use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::names::source_name;
use super::plan::Plan;
use super::sheet::{Record, Sheet};
use crate::assembly::Tables;
use crate::contexts::Tree;
use crate::desk::locked;
use crate::outline::Outlines;

pub(super) struct Resolver {
    pub(super) catalog: Arc<Mutex<Catalog>>,
    outlines: Outlines,
    /// By a plan's first site and the index of an instance.
    hosts: FxHashMap<(u32, usize), Option<Host>>,
    sites: FxHashMap<u32, Rc<Site>>,
}

/// The function that an instance was written in.
#[derive(Clone, Copy)]
pub(super) struct Host {
    pub(super) function: u32,
    pub(super) is_closure: bool,
}

#[derive(Default)]
struct Site {
    host: Option<Host>,
    lines: Vec<Line>,
}

impl Resolver {
    pub(super) fn new(catalog: Arc<Mutex<Catalog>>, outlines: Outlines) -> Self {
        Self { catalog, outlines, hosts: FxHashMap::default(), sites: FxHashMap::default() }
    }

    pub(super) fn plan(&self, number: u32) -> Option<Arc<Plan>> {
        locked(&self.catalog).plans.get(number as usize).cloned()
    }

    pub(super) fn trace(&mut self, sheet: &Sheet, tables: &mut Tables) -> Trace {
        let (mut tree, mut lines) = (Tree::new(tables.runs.calls), Vec::new());
        // For each record, the node under which its calls count.
        let mut contexts = vec![None];
        for record in sheet.records.iter().skip(1) {
            contexts.push(match *record {
                Record::Site(site) => {
                    lines.extend(&self.site(site, tables).lines);
                    None
                }
                Record::Call { site, parent, is_callback, count } => {
                    let caller = contexts.get(parent as usize).copied().flatten();
                    let host = self.site(site, tables).host;
                    host.map_or(caller, |host| {
                        Some(tree.add(caller, host.function, host.is_closure, is_callback, count))
                    })
                }
            });
        }
        let mut trace = Trace { calls: tree.calls, ..Trace::default() };
        trace.add_lines(lines);
        trace
    }

    /// Outermost first. With no stack kept, the block that ran last stands for it.
    pub(super) fn stack(&mut self, sheet: &Sheet, tables: &mut Tables) -> Vec<Line> {
        if sheet.stack.is_empty() {
            return Vec::from_iter(self.site(sheet.last_site, tables).lines.first().copied());
        }
        let line = |&(plan, address): &(u32, u32)| {
            let plan = self.plan(plan)?;
            let instance = &plan.instances[plan.instance_at(address)?];
            // In code inlined from a library, the project's line is the last one before.
            self.lines(&plan, instance.range.start..address + 1, tables).pop()
        };
        let mut stack: Vec<_> = sheet.stack.iter().rev().filter_map(line).collect();
        if matches!(&stack[..], [shim, test, ..] if shim.function == test.function) {
            stack.remove(0);
        }
        stack
    }

    pub(super) fn code_of(&self, site: u32) -> Option<(Arc<Plan>, Range<u32>)> {
        let plan = locked(&self.catalog).plans.iter().rfind(|it| it.first_site <= site).cloned()?;
        let range = plan.sites.get((site - plan.first_site) as usize)?.clone();
        Some((plan, range))
    }

    fn site(&mut self, number: u32, tables: &mut Tables) -> Rc<Site> {
        if let Some(site) = self.sites.get(&number) {
            return site.clone();
        }
        let site = self.code_of(number).map(|(plan, range)| {
            let host = self.host(&plan, range.start, tables);
            Site { host, lines: self.lines(&plan, range, tables) }
        });
        self.sites.entry(number).insert_entry(site.unwrap_or_default().into()).get().clone()
    }

    /// A line of another function came by inlining or by a macro, and counts for that function.
    fn lines(&mut self, plan: &Plan, range: Range<u32>, tables: &mut Tables) -> Vec<Line> {
        let Some(host) = self.host(plan, range.start, tables) else { return Vec::new() };
        let mut lines = Vec::new();
        for row in plan.rows(&range) {
            let (path, line) = (&plan.files[row.file], row.line);
            let span = tables.runs.function(host.function).span;
            let is_same_file = tables.runs.file(span.file).path == *path;
            let function = if is_same_file && (span.first..=span.last).contains(&line) {
                Some(host.function)
            } else {
                let outline = self.outlines.of(path);
                let written = outline.functions_at(line).next();
                let inlined = written.map(|it| {
                    let span = tables.span((path.clone(), it.first, it.last));
                    tables.function_spanning(span, || Function {
                        is_test: outline.is_test(line),
                        ..Function::new(it.name.clone(), span)
                    })
                });
                inlined.or(is_same_file.then_some(host.function))
            };
            lines.extend(function.map(|function| Line { function, line }));
        }
        lines.dedup();
        lines
    }

    pub(super) fn host(&mut self, plan: &Plan, address: u32, tables: &mut Tables) -> Option<Host> {
        let index = plan.instance_at(address)?;
        *self.hosts.entry((plan.first_site, index)).or_insert_with(|| {
            let instance = &plan.instances[index];
            let rows = plan.rows(&instance.range);
            let (file, line) = rows.first().map(|row| (row.file, row.line))?;
            let (name, is_closure) = source_name(&etio_symbols::demangle(&instance.symbol));
            let outline = self.outlines.of(&plan.files[file]);
            let below = rows.iter().filter(|row| row.file == file).map(|row| row.line).max();
            let (first, last) = (outline.functions_at(line).next())
                .map_or((line, below.unwrap_or(line)), |it| (it.first, it.last));
            let span = tables.span((plan.files[file].clone(), first, last));
            let function = Function { is_test: outline.is_test(line), ..Function::new(name, span) };
            Some(Host { function: tables.function(function), is_closure })
        })
    }
}
