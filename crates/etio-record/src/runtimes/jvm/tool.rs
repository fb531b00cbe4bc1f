//! Tells which JVM tool a command starts.

use std::ffi::OsString;

use crate::argv::program_name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Maven,
    Gradle,
    Java,
}

impl Tool {
    pub(super) fn of(argv: &[OsString]) -> Option<Self> {
        Self::named(program_name(argv))
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "mvn" | "mvnw" => Some(Self::Maven),
            "gradle" | "gradlew" => Some(Self::Gradle),
            "java" => Some(Self::Java),
            _ => None,
        }
    }
}
