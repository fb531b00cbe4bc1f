//! One ELF file, with its symbols and its debug information.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ReadCache, SectionKind, SymbolKind,
};

#[derive(Debug, thiserror::Error)]
#[error("cannot read {} as a native program: {cause}", path.display())]
pub struct SymbolError {
    path: PathBuf,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

pub struct Module {
    lines: Loader,
    has_lines: bool,
    is_stripped: bool,
    build_id: Option<Vec<u8>>,
    /// Sorted by address, with one symbol for each address.
    symbols: Vec<Symbol>,
    imports: Vec<String>,
    code: Vec<Section>,
    pub(crate) unwinding: Option<Unwinding>,
    pub(crate) architecture: Architecture,
}

pub(crate) struct Section {
    pub(crate) address: u64,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) struct Unwinding {
    pub(crate) frames: Section,
    /// The exception tables that the frames refer to.
    pub(crate) tables: Section,
}

/// The name and address range of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The mangled name. See [`demangle`].
    pub name: String,
    pub range: Range<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The demangled name.
    pub function: Option<String>,
    /// The path that the compiler recorded, joined to the directory that the compiler ran in.
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A row of the line table: a range of code that came from one source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<'m> {
    pub range: Range<u64>,
    pub file: &'m str,
    pub line: u32,
}

impl Module {
    /// Opens an ELF file, and the separate debug file that its build id or debug link names, if
    /// any.
    pub fn open(path: &Path) -> Result<Self, SymbolError> {
        Self::read(path).map_err(|cause| SymbolError { path: path.to_owned(), cause })
    }

    fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let cache = ReadCache::new(File::open(path)?);
        let file = object::File::parse(&cache)?;
        let build_id = file.build_id()?.map(<[u8]>::to_vec);
        let debug_path = separate_debug_file(path, &file).filter(|_| !file.has_debug_symbols());
        let debug_cache = debug_path.as_ref().map(File::open).transpose()?.map(ReadCache::new);
        let debug_file = debug_cache.as_ref().map(object::File::parse).transpose()?;
        let debug = debug_file.as_ref().unwrap_or(&file);

        let mut symbols: Vec<_> = (debug.symbols().chain(file.dynamic_symbols()))
            .filter(|it| it.kind() == SymbolKind::Text && it.is_definition() && it.size() > 0)
            .filter_map(|it| {
                let range = it.address()..it.address().saturating_add(it.size());
                Some(Symbol { name: it.name().ok()?.to_owned(), range })
            })
            .collect();
        symbols.sort_by_key(|symbol| (symbol.range.start, symbol.name.len()));
        symbols.dedup_by_key(|symbol| symbol.range.start);
        let imports = file.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        let section = |name| Section::read(&file.section_by_name(name)?).ok();
        Ok(Self {
            unwinding: section(".gcc_except_table")
                .and_then(|tables| Some(Unwinding { frames: section(".eh_frame")?, tables })),
            lines: Loader::new(debug_path.as_deref().unwrap_or(path)).map_err(|e| e.to_string())?,
            has_lines: debug.has_debug_symbols(),
            is_stripped: debug.symbol_table().is_none(),
            build_id,
            symbols,
            imports: imports.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect(),
            code: code.map(|it| Section::read(&it)).collect::<object::Result<_>>()?,
            architecture: file.architecture(),
        })
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    pub fn has_lines(&self) -> bool {
        self.has_lines
    }

    /// Whether only the exported functions have symbols.
    pub fn is_stripped(&self) -> bool {
        self.is_stripped
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The names of the symbols that the module imports from shared libraries.
    pub fn imports(&self) -> &[String] {
        &self.imports
    }

    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let before = self.symbols.partition_point(|symbol| symbol.range.start <= address);
        self.symbols[..before].last().filter(|symbol| symbol.range.contains(&address))
    }

    /// The range from the first byte of code to the last.
    pub fn code_range(&self) -> Range<u64> {
        let start = self.code.iter().map(|section| section.address).min();
        let end =
            self.code.iter().map(|section| section.address + section.bytes.len() as u64).max();
        start.unwrap_or(0)..end.unwrap_or(0)
    }

    /// The machine code in a range. It is empty unless one section holds the whole range.
    pub(crate) fn code(&self, range: Range<u64>) -> &[u8] {
        self.code.iter().find_map(|section| section.get(&range)).unwrap_or_default()
    }

    /// The inlined functions at an address, innermost first, followed by the function that contains
    /// them. Without debug information there is only one frame, named after the symbol.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        if let Ok(mut found) = self.lines.find_frames(address) {
            while let Ok(Some(frame)) = found.next() {
                let location = frame.location.as_ref();
                frames.push(Frame {
                    function: frame.function.and_then(|it| Some(it.demangle().ok()?.into_owned())),
                    file: location.and_then(|location| location.file).map(str::to_owned),
                    line: location.and_then(|location| location.line),
                });
            }
        }
        if let Some(symbol) = self.symbol_at(address) {
            if frames.is_empty() {
                frames.push(Frame { function: None, file: None, line: None });
            }
            let outermost = frames.len() - 1;
            frames[outermost].function.get_or_insert_with(|| demangle(&symbol.name).into_owned());
        }
        frames
    }

    /// The line table for a range, which is much cheaper to read than [`Self::frames`]. Inlined
    /// code has the line of its innermost frame.
    pub fn rows(&self, range: Range<u64>) -> impl Iterator<Item = Row<'_>> {
        let rows = self.lines.find_location_range(range.start, range.end).into_iter().flatten();
        rows.filter_map(|(address, length, location)| {
            Some(Row {
                range: address..address + length,
                file: location.file?,
                line: location.line?,
            })
        })
    }
}

impl Section {
    fn read<'d>(section: &impl ObjectSection<'d>) -> object::Result<Self> {
        Ok(Self { address: section.address(), bytes: section.data()?.to_vec() })
    }

    fn get(&self, range: &Range<u64>) -> Option<&[u8]> {
        let offset = |address: u64| Some(address.checked_sub(self.address)? as usize);
        self.bytes.get(offset(range.start)?..offset(range.end)?)
    }
}

/// Demangles a Rust or C++ name. Any other name is returned unchanged.
pub fn demangle(name: &str) -> Cow<'_, str> {
    // A C function may be called `f`, which is also how C++ mangles `float`.
    if name.starts_with("_Z") || name.starts_with("_R") {
        addr2line::demangle_auto(name.into(), None)
    } else {
        name.into()
    }
}

fn separate_debug_file<'d>(path: &Path, file: &impl Object<'d>) -> Option<PathBuf> {
    let by_id = file.build_id().ok().flatten().filter(|id| id.len() > 1).map(|id| {
        let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        PathBuf::from(format!("/usr/lib/debug/.build-id/{}/{}.debug", &digits[..2], &digits[2..]))
    });
    let link = file.gnu_debuglink().ok().flatten().map(|(name, _)| String::from_utf8_lossy(name));
    let by_link = link.iter().flat_map(|name| {
        [path.with_file_name(&**name), path.with_file_name(".debug").join(&**name)]
    });
    by_id.into_iter().chain(by_link).find(|found| found != path && found.is_file())
}
