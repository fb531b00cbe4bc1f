//! A `where:` line of a pattern, which restricts the code that a variable may match.

use regex::Regex;

use super::matcher::Binding;
use crate::pattern::error::{ParseError, regex, unknown};
use crate::pattern::xml::{Kinds, entity_types};

#[derive(Clone)]
pub(super) struct Clause {
    pub variable: usize,
    predicate: Predicate,
    is_negated: bool,
    pub written: String,
}

#[derive(Clone)]
enum Predicate {
    Matches(Regex),
    Is(Kinds),
    Equals(usize),
}

impl Clause {
    pub(super) fn read(
        written: &str,
        variables: &[String],
        line: usize,
    ) -> Result<Self, ParseError> {
        let variable = |word: &str| {
            let name = word.trim_start_matches(['$', '.']);
            variables.iter().position(|known| known == name).ok_or_else(|| {
                ParseError::new(
                    line,
                    unknown("variable", name, variables.iter().map(String::as_str)),
                )
            })
        };
        let (subject, rest) = written.split_once(' ').unwrap_or((written, ""));
        let verbs = ["matches ", "does not match ", "is not ", "is ", "== ", "!= "];
        let found =
            verbs.iter().find_map(|&verb| Some((verb, rest.trim().strip_prefix(verb)?.trim())));
        let Some((verb, object)) = found else {
            let forms = "`matches`, `does not match`, `is`, `is not`, `==` or `!=`";
            return Err(ParseError::new(
                line,
                format!("after `where: $X` comes {forms}, and then a value"),
            ));
        };
        let predicate = match verb {
            "matches " | "does not match " => Predicate::Matches(regex(object, line)?),
            "== " | "!= " => Predicate::Equals(variable(object)?),
            _ => Predicate::Is(
                Kinds::named(object)
                    .map_err(|name| ParseError::new(line, unknown("type", name, entity_types())))?,
            ),
        };
        let is_negated = verb.contains("not") || verb == "!= ";
        Ok(Self {
            variable: variable(subject)?,
            predicate,
            is_negated,
            written: written.to_owned(),
        })
    }

    /// Whether the bindings satisfy the clause. A clause with an unbound variable always holds.
    pub(super) fn holds(&self, bindings: &[Option<Binding>]) -> bool {
        let Some(value) = &bindings[self.variable] else { return true };
        let is_true = match (&self.predicate, value) {
            (Predicate::Matches(regex), _) => regex.is_match(&value.one_line()),
            (Predicate::Is(kinds), Binding::Code(code)) => {
                code.iter().all(|it| kinds.contains(it.kind()))
            }
            (Predicate::Is(_), Binding::Name(_)) => false,
            (Predicate::Equals(other), _) => match &bindings[*other] {
                Some(other) => value.is(other),
                None => return true,
            },
        };
        is_true != self.is_negated
    }
}
