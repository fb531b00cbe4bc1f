//! Reads the binaries of a run, to tell which code is the user's and to map instructions to source
//! lines.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use etio_process::Case;
use etio_symbols::{Module, demangle};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxBuildHasher;

use crate::answer::Place;
use crate::error::{IsolateError, Result};
use crate::messages::{Hook, ModulePlan, OFFSET_BITS, Site};

const MAIN_MODULE: u64 = 1;
const SYSTEM_LIBRARIES: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
const RUNTIMES: [&str; 7] =
    ["vgpreload", "libc.so", "libm.so", "ld-linux", "libstdc++", "libgcc_s", "libstd-"];
/// Code from these source paths counts as library code, even if it is compiled into the user's
/// binary.
const LIBRARY_SOURCES: [&str; 7] = [
    "/usr/include/",
    "/usr/lib/",
    "/rustc/",
    "/rust/deps/",
    "/rustlib/src/",
    "/.cargo/registry/",
    "/include/c++/",
];

pub(crate) struct Program {
    pub(crate) plans: Vec<ModulePlan>,
    /// A hash of each of the user's binaries, by file name, which shows whether saved invariants
    /// are for the same build. The main executable has the empty name.
    pub(crate) binary_hashes: BTreeMap<String, String>,
    own: BTreeMap<u64, (PathBuf, Module)>,
    dir: PathBuf,
}

/// Finds a program as a shell would from this directory.
pub(crate) fn find_program(name: &str, dir: &Path) -> Option<PathBuf> {
    let path = if name.contains('/') { ".".into() } else { env::var_os("PATH")? };
    let is_executable = |it: fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
    let mut places = env::split_paths(&path).map(|place| dir.join(place).join(name));
    places.find(|place| place.metadata().is_ok_and(is_executable))?.canonicalize().ok()
}

/// Returns the binary that the cases run. It is an error if they do not all run the same one.
pub(crate) fn executable<'c>(cases: impl Iterator<Item = &'c Case>, dir: &Path) -> Result<PathBuf> {
    let mut first: Option<(&String, PathBuf)> = None;
    for name in cases.map(|case| &case.command[0]) {
        let path = find_program(name, dir).ok_or_else(|| IsolateError::NoProgram(name.clone()))?;
        match &first {
            Some((_, known)) if *known == path => {}
            Some((other, _)) => {
                return Err(IsolateError::TwoPrograms(other.to_string(), name.clone()));
            }
            None => {
                require_dynamic_binary(name, &path)?;
                first = Some((name, path));
            }
        }
    }
    first.map(|it| it.1).ok_or(IsolateError::NoPassingRun)
}

fn require_dynamic_binary(name: &str, path: &Path) -> Result<()> {
    let bytes =
        fs::read(path).map_err(|cause| IsolateError::CaseFile { run: name.to_owned(), cause })?;
    if bytes.starts_with(b"#!") {
        return Err(IsolateError::Script(name.to_owned()));
    }
    let file =
        object::File::parse(&*bytes).ok().filter(|it| it.architecture() == Architecture::X86_64);
    let file = file.ok_or_else(|| IsolateError::NotNative(name.to_owned()))?;
    if file.section_by_name(".text").is_some() && file.section_by_name(".interp").is_none() {
        return Err(IsolateError::Static(name.to_owned()));
    }
    Ok(())
}

fn is_library_source(file: &str) -> bool {
    LIBRARY_SOURCES.iter().any(|it| file.contains(it)) || file.starts_with("library/")
}

fn hook(name: &str) -> Option<Hook> {
    Some(match name {
        "malloc" => Hook::Malloc,
        "calloc" => Hook::Calloc,
        "realloc" => Hook::Realloc,
        "memalign" | "aligned_alloc" => Hook::Memalign,
        "posix_memalign" => Hook::PosixMemalign,
        "free" => Hook::Free,
        "exit" => Hook::Exit,
        "_Unwind_RaiseException" | "_Unwind_Resume" | "_Unwind_ForcedUnwind" => Hook::Unwind,
        _ if name.contains("rust_panic") && demangle(name).ends_with("rust_panic") => Hook::Panic,
        _ => return None,
    })
}

/// The number to add to an offset in the file to get the link-time address of the code there.
fn offset_to_address(file: &object::File) -> Option<u64> {
    let text = file.section_by_name(".text")?;
    Some(text.address().wrapping_sub(text.file_range()?.0))
}

/// Returns the address ranges of the functions that were compiled from the user's source. Without
/// debug information, all code counts as the user's.
fn own_ranges(module: &Module, file: &object::File) -> Vec<(u64, u64)> {
    let functions = module.symbols().iter().map(|symbol| symbol.range.clone());
    let is_own = |range: &std::ops::Range<u64>| {
        let outermost = module.frames(range.start).pop().and_then(|frame| frame.file);
        outermost.is_some_and(|file| !is_library_source(&file))
    };
    let mut own: Vec<_> = functions.filter(is_own).map(|it| (it.start, it.end)).collect();
    if own.is_empty() || module.is_stripped() {
        own = Vec::from_iter(
            file.section_by_name(".text").map(|it| (it.address(), it.address() + it.size())),
        );
    }
    own
}

impl Program {
    /// Reads the binaries of a run. `files` are the paths of those whose code ran.
    pub(crate) fn read(executable: &Path, files: &[Vec<u8>], dir: &Path) -> Result<Self> {
        let mut program = Self {
            plans: Vec::new(),
            binary_hashes: BTreeMap::new(),
            own: BTreeMap::new(),
            dir: dir.to_owned(),
        };
        for path in files.iter().map(|path| Path::new(OsStr::from_bytes(path))) {
            let bytes = fs::read(path).unwrap_or_default();
            if let Ok(file) = object::File::parse(&*bytes) {
                program.add(path, &file, &bytes, path == executable)?;
            }
        }
        Ok(program)
    }

    fn add(&mut self, path: &Path, file: &object::File, bytes: &[u8], is_main: bool) -> Result<()> {
        let name = path.file_name().filter(|_| !is_main).unwrap_or_default().to_string_lossy();
        let id =
            if is_main { MAIN_MODULE } else { FxBuildHasher.hash_one(&name) >> OFFSET_BITS | 2 };
        let symbols =
            || file.symbols().chain(file.dynamic_symbols()).filter(|it| it.is_definition());
        let hooks =
            symbols().filter_map(|it| Some((it.address(), hook(it.name().ok()?)?))).collect();
        let mut own = Vec::new();
        let mut globals = Vec::new();
        let is_system = SYSTEM_LIBRARIES.iter().any(|it| path.starts_with(it))
            || RUNTIMES.iter().any(|it| name.starts_with(it));
        if is_main || !is_system {
            let module = Module::open(path)?;
            own = own_ranges(&module, file);
            let variables = symbols().filter(|it| it.kind() == SymbolKind::Data && it.size() > 0);
            globals = variables.map(|it| (it.address(), it.address() + it.size())).collect();
            let build = FxBuildHasher.hash_one(module.build_id().unwrap_or(bytes));
            self.binary_hashes.insert(name.into_owned(), format!("{build:016x}"));
            self.own.insert(id, (path.to_owned(), module));
        }
        let path = path.as_os_str().as_bytes().to_vec();
        let offset_to_address = offset_to_address(file).unwrap_or(0);
        self.plans.push(ModulePlan { path, id, offset_to_address, own, globals, hooks });
        Ok(())
    }

    /// Returns the source location of a site. For inlined library code, this is the location of the
    /// user's call.
    pub(crate) fn place(&self, site: Site) -> Place {
        let address = site % (1 << OFFSET_BITS);
        let Some((path, module)) = self.own.get(&(site >> OFFSET_BITS)) else {
            return Place { function: format!("{address:#x}"), file: String::new(), line: 0 };
        };
        let in_source = module.frames(address).into_iter().find_map(|frame| {
            let file = self.relative(Path::new(&frame.file.filter(|it| !is_library_source(it))?));
            Some(Place { function: frame.function?, file, line: frame.line? })
        });
        in_source.unwrap_or_else(|| Place {
            function: symbol_and_offset(module, address),
            file: self.relative(path),
            line: 0,
        })
    }

    fn relative(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        path.strip_prefix(&self.dir).unwrap_or(&path).to_string_lossy().into_owned()
    }
}

fn symbol_and_offset(module: &Module, address: u64) -> String {
    match module.symbol_at(address) {
        Some(symbol) => format!("{}+{:#x}", demangle(&symbol.name), address - symbol.range.start),
        None => format!("{address:#x}"),
    }
}

/// Describes an offset in any binary, for a message.
pub(crate) fn describe((path, offset): &(Vec<u8>, u64)) -> String {
    let path = Path::new(OsStr::from_bytes(path));
    let within = || {
        let address = offset
            .wrapping_add(offset_to_address(&object::File::parse(&*fs::read(path).ok()?).ok()?)?);
        Some(symbol_and_offset(&Module::open(path).ok()?, address))
    };
    format!("{} in {}", within().unwrap_or_else(|| format!("{offset:#x}")), path.display())
}
