//! The execution trace of one test: its calls and lines in order, and the values that they read and
//! wrote.

use serde::Deserialize;

/// A probe stops recording after this many steps, and lets the test continue.
pub(crate) const MAX_STEPS: usize = 1_000_000;

/// The steps in the project's own code. A probe that reads no values leaves `names` and `values`
/// empty.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Steps {
    pub functions: Vec<SteppedFunction>,
    /// The names of variables, and of access paths such as `self.items`.
    pub names: Vec<String>,
    /// The items of a value come before that value.
    pub values: Vec<Value>,
    pub steps: Vec<Step>,
    /// False if the test continued past the last recorded step.
    #[serde(rename = "is_whole")]
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct SteppedFunction {
    pub file: String,
    pub name: String,
    pub line: u32,
    /// Whether the function is test code, which may be so even in a production file.
    #[serde(default)]
    pub is_test: bool,
}

/// A probe writes each step as three numbers: the index of its variant, followed by its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "(u8, u32, u32)")]
pub enum Step {
    /// A function begins, or resumes after a `yield` or an `await`. The writes that follow describe
    /// its parameters. When it resumes, reads describe them instead.
    Call(u32),
    Line(u32),
    Read {
        name: u32,
        value: u32,
    },
    /// The line has assigned to the name, or changed the object that it refers to.
    Write {
        name: u32,
        value: u32,
    },
    /// The function returns or yields this value.
    Return(u32),
    /// The line raises this error, which the function may still catch.
    Raise(u32),
    /// An error ends the function.
    Unwind,
    /// The function ends or pauses with no known value.
    Leave,
}

/// A bounded copy of a value, made without running any of the project's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Value {
    pub form: Form,
    /// A literal, the content of a string, or the name of a type. It is empty for a plain list or
    /// map.
    pub text: String,
    /// Each item's field name or key, which is empty in a list or a set, and its index in
    /// [`Steps::values`].
    pub items: Vec<(String, u32)>,
    /// A summary of what was left out, such as a length or a digest. It is empty if the value is
    /// complete.
    pub rest: String,
}

impl Value {
    /// The first character of a key that is not a string, such as a number.
    pub const NO_TEXT: char = '\u{e000}';
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// A number, or any other value that has exactly one spelling.
    Literal,
    /// A name for a value, such as `None`, `true`, a function or a constant of an enum.
    Word,
    Text,
    Bytes,
    List,
    Tuple,
    Set,
    Map,
    Object,
}

/// How a runtime's probe can record the [`Steps`] of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stepping {
    Never,
    /// Recording needs another build, or slows down all tests of the run.
    SeparateRun,
    /// Recording is possible in any run.
    AnyRun,
}

impl TryFrom<(u8, u32, u32)> for Step {
    type Error = &'static str;

    fn try_from((kind, first, second): (u8, u32, u32)) -> Result<Self, Self::Error> {
        Ok(match kind {
            0 => Self::Call(first),
            1 => Self::Line(first),
            2 => Self::Read { name: first, value: second },
            3 => Self::Write { name: first, value: second },
            4 => Self::Return(first),
            5 => Self::Raise(first),
            6 => Self::Unwind,
            7 => Self::Leave,
            _ => return Err("unknown kind of step"),
        })
    }
}

impl Steps {
    /// Whether every index is valid. The events come from the test process, so they cannot be
    /// trusted.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_value = |value: u32| (value as usize) < self.values.len();
        let is_sound = |step: &Step| match *step {
            Step::Call(function) => (function as usize) < self.functions.len(),
            Step::Read { name, value } | Step::Write { name, value } => {
                (name as usize) < self.names.len() && is_value(value)
            }
            Step::Return(value) | Step::Raise(value) => is_value(value),
            Step::Line(_) | Step::Unwind | Step::Leave => true,
        };
        let mut values = self.values.iter().zip(0..);
        self.steps.iter().all(is_sound)
            && values.all(|(value, index)| value.items.iter().all(|item| item.1 < index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(values: &str, steps: &str) -> serde_json::Result<Steps> {
        let functions = r#""functions":[["a.py","f",1]],"names":["x"],"is_whole":true"#;
        serde_json::from_str(&format!(r#"{{{functions},"values":{values},"steps":{steps}}}"#))
    }

    #[test]
    fn numbers_that_stand_for_nothing_are_noticed() {
        let one = r#"[["literal","1",[],""]]"#;
        assert!(read(one, "[[0,0,0],[3,0,0],[4,0,0]]").unwrap().is_well_formed());
        for steps in ["[[0,1,0]]", "[[2,1,0]]", "[[3,0,1]]", "[[4,1,0]]"] {
            assert!(!read(one, steps).unwrap().is_well_formed(), "{steps}");
        }
        assert!(!read(r#"[["list","",[["",0]],""]]"#, "[]").unwrap().is_well_formed());
        assert!(read(one, "[[8,0,0]]").is_err());
    }
}
