//! Maps addresses in native code to functions and source lines.
//!
//! A [`Module`] is an ELF executable or shared library. All addresses are those in the file, so
//! subtract the load bias from an address in a running program. A [`Symbol`] is the address range
//! of a function, and a [`Frame`] is a location in the source.
//!
//! ```
//! let module = etio_symbols::Module::open(&std::env::current_exe()?)?;
//! assert!(module.symbols().iter().any(|symbol| symbol.name == "main"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
mod landing_pads;
mod module;

pub use calls::CallSite;
pub use module::{Frame, Module, Row, Symbol, SymbolError, demangle};
