//! What etio knows of C and C++ projects without running a command.

use super::dirs;
use crate::runtime_info::{BuildAdvice, ProgramKind, RuntimeInfo, SampleProject};
use crate::runtimes::c_flags;

const SAMPLE_FILES: &[(&str, &str)] = &[("trial.c", "int main(void) { return 0; }")];

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["C or C++ under CMake, Meson or Make"],
    probed_sources: &["c", "cc", "cpp"],
    compiled_sources: &["S", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "inc"],
    native_sources: &["c", "cc", "cpp", "cu", "cxx", "h", "hh", "hpp", "i"],
    // Without the dependency files that list the headers, `make` would think that objects are up to
    // date.
    built_extensions: &["P", "Plo", "Po", "d", "dep", "gch", "la", "lo"],
    build_files: &["CMakeLists.txt", "Makefile", "Makefile.am", "meson.build"],
    registration_files: &[
        "CMakeLists.txt",
        "GNUmakefile",
        "Makefile",
        "Makefile.am",
        "makefile",
        "meson.build",
    ],
    package_dirs: &[".conan2"],
    library_dirs: &["_deps"],
    load_errors: &[r"\.\w+:\d+:\d+: (fatal )?error\b", r"No rule to make target|CMake Error"],
    builds: &[
        BuildAdvice::new(2, "Makefile", "make"),
        BuildAdvice::new(4, "CMakeLists.txt", "cmake -B build && cmake --build build"),
    ],
    samples: &[
        SampleProject {
            subject: "C and C++ with gcc",
            version: ["gcc", "--version"],
            files: SAMPLE_FILES,
            script: r#"gcc "$@" trial.c && ./a.out"#,
            arguments: Some(c_flags),
            advice: "install gcc 6 or later, unless you use clang",
        },
        SampleProject {
            subject: "C and C++ with clang",
            version: ["clang", "--version"],
            files: SAMPLE_FILES,
            script: r#"clang "$@" trial.c && ./a.out"#,
            arguments: Some(c_flags),
            advice: "install clang 13 or later, unless you use gcc",
        },
    ],
    program_kind,
    role_of: dirs::role_of,
    build_layout: dirs::layout_of,
    ..RuntimeInfo::named("c")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    matches!(name, "ctest" | "meson").then_some(ProgramKind::TestLauncher)
}
