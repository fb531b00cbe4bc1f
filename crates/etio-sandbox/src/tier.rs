//! The kinds of sandbox.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// The tree appears at the project's own path, over a copy-on-write view of the machine.
    #[default]
    Namespaces,
    /// A copy at another path, under Landlock and seccomp.
    Landlock,
    /// A copy at another path, under Seatbelt, the sandbox of macOS.
    Seatbelt,
    /// A copy at another path, where commands have the user's full rights.
    Unconfined,
}

impl Tier {
    /// Whether the sandbox reports every file that a command opens.
    pub fn sees_all_reads(self) -> bool {
        matches!(self, Self::Namespaces | Self::Landlock)
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
            Self::Unconfined => "no sandbox",
        })
    }
}
