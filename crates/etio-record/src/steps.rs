//! What one test did, in order: its calls, its lines, and the values that those read and wrote.

use serde::Deserialize;

/// A probe stops recording after so many steps, and lets the test go on.
pub(crate) const MAX_STEPS: usize = 1_000_000;

/// Of the project's code only. A probe that reads no values leaves `names` and `values` empty.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Steps {
    pub functions: Vec<SteppedFunction>,
    /// Of variables, and of paths from them such as `self.items`.
    pub names: Vec<String>,
    /// The items of a value come before it.
    pub values: Vec<Value>,
    pub steps: Vec<Step>,
    /// False if the test went on past the last step.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct SteppedFunction {
    pub file: String,
    pub name: String,
    pub line: u32,
    /// It is test code, although its file may be the product's.
    #[serde(default)]
    pub is_test: bool,
}

/// A probe writes each as three numbers: the place of its variant here, and its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "(u8, u32, u32)")]
pub enum Step {
    /// A function begins, or goes on after a `yield` or an `await`. The writes that follow are of
    /// its parameters, and so are the reads where it goes on.
    Call(u32),
    Line(u32),
    Read {
        name: u32,
        value: u32,
    },
    /// The line has assigned the name, or changed what it holds.
    Write {
        name: u32,
        value: u32,
    },
    /// The function returns or yields this value.
    Return(u32),
    /// The line ends with this error, which the function may yet catch.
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
    /// A literal, the content of a text, or the name of a type. A plain list or map has none.
    pub text: String,
    /// Each with its field or key, which is empty in a list or a set, and its place in the values.
    pub items: Vec<(String, u32)>,
    /// It stands for what is left out, as a length or a digest does. Empty if nothing is.
    pub rest: String,
}

impl Value {
    /// It begins a key that is no text, such as a number.
    pub const NO_TEXT: char = '\u{e000}';
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// A number, or anything else that has one way to write it.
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

/// How far a runtime's probe can record the [`Steps`] of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stepping {
    Never,
    /// It takes another build, or slows down all tests of the run.
    Alone,
    /// It can be done in any run.
    AtOnce,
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
            _ => return Err("no step is of this kind"),
        })
    }
}

impl Steps {
    /// Whether each number in it stands for something. The tests could have written anything.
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
            && values.all(|(value, place)| value.items.iter().all(|item| item.1 < place))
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
