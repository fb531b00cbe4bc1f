//! Translates the sites and addresses in a coverage buffer to functions and lines.

use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use etio_runs::{Function, Line, Trace};
use rustc_hash::FxHashMap;

use super::catalog::PlanCatalog;
use super::coverage_buffer::{CoverageBuffer, Record};
use super::plan::Plan;
use crate::aggregator::Tables;
use crate::call_tree::CallTreeBuilder;
use crate::lock::locked;
use crate::outline::Outlines;
use crate::symbol_names::source_name;

pub(super) struct Resolver {
    pub(super) catalog: Arc<Mutex<PlanCatalog>>,
    outlines: Outlines,
    /// A cache, keyed by a plan's first site and the index of an instance.
    source_functions: FxHashMap<(u32, usize), Option<SourceFunction>>,
    sites: FxHashMap<u32, Rc<Site>>,
}

/// The function in the source that an instance was compiled from.
#[derive(Clone, Copy)]
pub(super) struct SourceFunction {
    pub(super) function: u32,
    pub(super) is_closure: bool,
}

#[derive(Default)]
struct Site {
    source_function: Option<SourceFunction>,
    lines: Vec<Line>,
}

impl Resolver {
    pub(super) fn new(catalog: Arc<Mutex<PlanCatalog>>, outlines: Outlines) -> Self {
        Self {
            catalog,
            outlines,
            source_functions: FxHashMap::default(),
            sites: FxHashMap::default(),
        }
    }

    pub(super) fn plan(&self, number: u32) -> Option<Arc<Plan>> {
        locked(&self.catalog).plans.get(number as usize).cloned()
    }

    pub(super) fn trace(&mut self, buffer: &CoverageBuffer, tables: &mut Tables) -> Trace {
        let mut tree = CallTreeBuilder::new(tables.runs.calls);
        let mut lines = Vec::new();
        // For each record, the node under which its calls belong.
        let mut contexts = vec![None];
        for record in buffer.records.iter().skip(1) {
            contexts.push(match *record {
                Record::Site(site) => {
                    lines.extend(&self.site(site, tables).lines);
                    None
                }
                Record::Call { site, parent, is_callback, count } => {
                    let caller = contexts.get(parent as usize).copied().flatten();
                    let source_function = self.site(site, tables).source_function;
                    source_function.map_or(caller, |source_function| {
                        Some(tree.add(
                            caller,
                            source_function.function,
                            source_function.is_closure,
                            is_callback,
                            count,
                        ))
                    })
                }
            });
        }
        let mut trace = Trace { calls: tree.calls, ..Trace::default() };
        trace.add_lines(lines);
        trace
    }

    /// The stack, outermost frame first. If the probe kept none, the last block that ran stands for
    /// it.
    pub(super) fn stack(&mut self, buffer: &CoverageBuffer, tables: &mut Tables) -> Vec<Line> {
        if buffer.stack.is_empty() {
            return Vec::from_iter(self.site(buffer.last_site, tables).lines.first().copied());
        }
        let line = |&(plan, address): &(u32, u32)| {
            let plan = self.plan(plan)?;
            let instance = &plan.instances[plan.instance_at(address)?];
            // In code inlined from a library, the project's line is the last one before the
            // address.
            self.lines(&plan, instance.range.start..address + 1, tables).pop()
        };
        let mut stack: Vec<_> = buffer.stack.iter().rev().filter_map(line).collect();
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
            let source_function = self.source_function(&plan, range.start, tables);
            Site { source_function, lines: self.lines(&plan, range, tables) }
        });
        self.sites.entry(number).insert_entry(site.unwrap_or_default().into()).get().clone()
    }

    /// The lines of an address range. A line of another function came from inlining or a macro, and
    /// counts for that function.
    fn lines(&mut self, plan: &Plan, range: Range<u32>, tables: &mut Tables) -> Vec<Line> {
        let Some(source_function) = self.source_function(plan, range.start, tables) else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        for row in plan.rows(&range) {
            let path = &plan.files[row.file];
            let line = row.line;
            let span = tables.runs.function(source_function.function).span;
            let is_same_file = tables.runs.file(span.file).path == *path;
            let function = if is_same_file && (span.first..=span.last).contains(&line) {
                Some(source_function.function)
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
                inlined.or(is_same_file.then_some(source_function.function))
            };
            lines.extend(function.map(|function| Line { function, line }));
        }
        lines.dedup();
        lines
    }

    pub(super) fn source_function(
        &mut self,
        plan: &Plan,
        address: u32,
        tables: &mut Tables,
    ) -> Option<SourceFunction> {
        let index = plan.instance_at(address)?;
        *self.source_functions.entry((plan.first_site, index)).or_insert_with(|| {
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
            Some(SourceFunction { function: tables.function(function), is_closure })
        })
    }
}
