//! Answers the probe's requests for mutation testing: which mutants to try for a test, and the
//! class file of each mutant.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::asm::{Asm, op};
use super::class::{Class, ClassError, Result, Weave};
use super::mutations;
use crate::mutation::MutantRequest;

#[derive(Default)]
pub(crate) struct Mutator {
    /// For each test: a file, a line, and one mutation or `None` for all.
    wanted: FxHashMap<String, Vec<(String, u32, Option<u32>)>>,
    /// The original class files of each requested source file.
    classes: FxHashMap<String, Vec<Vec<u8>>>,
    mutants: Vec<Mutant>,
}

/// One mutation of one method.
struct Mutant {
    file: String,
    class: usize,
    method: usize,
    line: u32,
    mutation: usize,
}

impl Mutator {
    pub(crate) fn new(mutants: &[MutantRequest]) -> Self {
        let mut mutator = Self::default();
        for &MutantRequest { test, file, line, mutation } in mutants {
            mutator.wanted.entry(test.into()).or_default().push((file.into(), line, mutation));
            mutator.classes.entry(file.into()).or_default();
        }
        mutator
    }

    pub(super) fn add_class(&mut self, file: &str, bytes: &[u8]) {
        self.classes.get_mut(file).into_iter().for_each(|classes| classes.push(bytes.to_vec()));
    }

    /// Returns a row for each mutant, with its number, its class and the JSON fields of its result.
    pub(super) fn list_mutants(&mut self, test: &str) -> Result<Vec<u8>> {
        let mut rows = String::new();
        for (file, line, wanted) in self.wanted.remove(test).unwrap_or_default() {
            let mut numbers = 0..;
            for (class, bytes) in self.classes[&file].iter().enumerate() {
                let Class { methods, mut pool, name, .. } = Class::parse(bytes)?;
                // A static initializer does not run again, so mutating it would have no effect.
                for (method, body) in
                    methods.iter().enumerate().filter(|it| it.1.name != "<clinit>")
                {
                    let mutations =
                        mutations::at_line(body, line, &mut pool)?.into_iter().enumerate();
                    for ((mutation, found), number) in mutations.zip(&mut numbers) {
                        if wanted.is_none_or(|wanted| wanted == number) {
                            let report = serde_json::json!({
                                "file": file, "line": line, "change": number,
                                "description": found.description,
                            });
                            let _ = writeln!(rows, "{}\t{name}\t{report}", self.mutants.len());
                            self.mutants.push(Mutant {
                                file: file.clone(),
                                class,
                                method,
                                line,
                                mutation,
                            });
                        }
                    }
                }
            }
        }
        Ok(rows.into_bytes())
    }

    /// The class file of a mutant, without coverage. Each time the mutated code runs, it asks the
    /// probe whether the test has taken too long.
    pub(super) fn mutated_class(&self, mutant: &str) -> Result<Vec<u8>> {
        let mutant = mutant.parse().ok().and_then(|number: usize| self.mutants.get(number));
        let mutant = mutant.ok_or(ClassError::Malformed)?;
        let mut class = Class::parse(&self.classes[&mutant.file][mutant.class])?;
        let method = &mut class.methods[mutant.method];
        let pool = &mut class.pool;
        let mutation = mutations::at_line(method, mutant.line, pool)?.swap_remove(mutant.mutation);
        let check = pool.add_member("etio/probe/MutationRunner", "check", "()V")?;
        let code = [Asm::default().pooled(op::INVOKESTATIC, check).0, mutation.code].concat();
        if !mutation.keeps_instruction {
            method.code.drop_instruction(mutation.offset);
        }
        let before = FxHashMap::from_iter([(mutation.offset, code)]);
        Weave { before, ..Weave::default() }.apply(method, class.header, pool)?;
        Ok(class.to_bytes())
    }
}
