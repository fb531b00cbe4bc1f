//! Native addresses to functions and source lines.
//!
//! A [`Module`] is an ELF executable or shared library. Addresses are the file's own: those of a
//! running program, less the bias at which it was loaded. A [`Symbol`] is a function's range of
//! code, and a [`Frame`] is a place in the source.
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
