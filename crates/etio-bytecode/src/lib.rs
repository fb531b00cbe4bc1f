//! Reads JVM class files, jars and JDK images. It knows nothing of the analyses that use them.
//!
//! An [`Archive`] or a [`Jdk`] finds classes by name. A [`ClassFile`] has what a class declares,
//! and lowers a method to a [`Body`]: statements on variables that say what the method does with
//! references, with no stack and no jumps.
//!
//! ```
//! use etio_bytecode::{ClassFile, descriptor};
//!
//! assert!(ClassFile::parse(b"\xca\xfe\xba\xbe".to_vec()).is_err());
//! let (parameters, result) = descriptor::split("(I[JLp/C;)V").unwrap();
//! assert_eq!((parameters, result), (vec!["I", "[J", "Lp/C;"], "V"));
//! ```

mod annotations;
mod archive;
mod body;
mod class;
mod cursor;
pub mod descriptor;
mod embedded;
mod error;
mod jdk;
mod lower;
mod manifest;
mod module;
mod pool;
mod store;

pub use archive::{Archive, Opened};
pub use body::{Body, Constant, Dynamic, Effect, Handle, Invocation, Member, Statement, Var};
pub use class::{ClassFile, Declaration};
pub use error::{Malformed, Unreadable};
pub use jdk::Jdk;
pub use noak::AccessFlags as Access;
