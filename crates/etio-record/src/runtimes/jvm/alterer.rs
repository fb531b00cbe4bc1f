//! Serves `Trials.java`: which changes to try for a test, and a class with one of them made.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::asm::{Asm, op};
use super::changes;
use super::class::{Class, ClassError, Result, Weave};
use crate::Trial;

#[derive(Default)]
pub(crate) struct Alterer {
    /// For each test: a file, a line, and one change or else all.
    wanted: FxHashMap<String, Vec<(String, u32, Option<u32>)>>,
    /// The classes of each wanted file, as they came.
    classes: FxHashMap<String, Vec<Vec<u8>>>,
    offered: Vec<Offer>,
}

/// A change to a method of a class of a file.
struct Offer {
    file: String,
    class: usize,
    method: usize,
    line: u32,
    change: usize,
}

impl Alterer {
    pub(crate) fn new(trials: &[Trial]) -> Self {
        let mut alterer = Self::default();
        for &Trial { test, file, line, change } in trials {
            alterer.wanted.entry(test.into()).or_default().push((file.into(), line, change));
            alterer.classes.entry(file.into()).or_default();
        }
        alterer
    }

    pub(super) fn notice(&mut self, file: &str, bytes: &[u8]) {
        self.classes.get_mut(file).into_iter().for_each(|classes| classes.push(bytes.to_vec()));
    }

    /// A row for each change: its number here, its class, and the fields of its report.
    pub(super) fn offers(&mut self, test: &str) -> Result<Vec<u8>> {
        let mut rows = String::new();
        for (file, line, wanted) in self.wanted.remove(test).unwrap_or_default() {
            let mut numbers = 0..;
            for (class, bytes) in self.classes[&file].iter().enumerate() {
                let Class { methods, mut pool, name, .. } = Class::parse(bytes)?;
                // An initializer does not run again.
                for (method, body) in
                    methods.iter().enumerate().filter(|it| it.1.name != "<clinit>")
                {
                    let changes = changes::at_line(body, line, &mut pool)?.into_iter().enumerate();
                    for ((change, found), number) in changes.zip(&mut numbers) {
                        if wanted.is_none_or(|wanted| wanted == number) {
                            let report = serde_json::json!({
                                "file": file, "line": line, "change": number,
                                "description": found.description,
                            });
                            let _ = writeln!(rows, "{}\t{name}\t{report}", self.offered.len());
                            self.offered.push(Offer {
                                file: file.clone(),
                                class,
                                method,
                                line,
                                change,
                            });
                        }
                    }
                }
            }
        }
        Ok(rows.into_bytes())
    }

    /// It has no probes. Each time the change runs, it asks whether the trial has gone on too long.
    pub(super) fn altered(&self, offer: &str) -> Result<Vec<u8>> {
        let offer = offer.parse().ok().and_then(|number: usize| self.offered.get(number));
        let offer = offer.ok_or(ClassError::Malformed)?;
        let mut class = Class::parse(&self.classes[&offer.file][offer.class])?;
        let (method, pool) = (&mut class.methods[offer.method], &mut class.pool);
        let change = changes::at_line(method, offer.line, pool)?.swap_remove(offer.change);
        let check = pool.add_member("etio/probe/Trials", "check", "()V")?;
        let code = [Asm::default().pooled(op::INVOKE_STATIC, check).0, change.code].concat();
        if !change.keeps_instruction {
            method.code.drop_instruction(change.offset);
        }
        let before = FxHashMap::from_iter([(change.offset, code)]);
        method.weave(&Weave { before, ..Weave::default() }, class.header, pool)?;
        Ok(class.to_bytes())
    }
}
