//! The names of well-known classes and methods, as class files spell them.

pub(crate) const OBJECT: &str = "java/lang/Object";
pub(crate) const STRING: &str = "java/lang/String";
pub(crate) const CLASS: &str = "java/lang/Class";
pub(crate) const THROWABLE: &str = "java/lang/Throwable";
pub(crate) const SERIALIZABLE: &str = "java/io/Serializable";
pub(crate) const METHOD_HANDLE: &str = "java/lang/invoke/MethodHandle";
pub(crate) const CONSTRUCTOR: &str = "<init>";
pub(crate) const INITIALIZER: &str = "<clinit>";
