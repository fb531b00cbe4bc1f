//! Finds the methods that cannot run but still cannot be deleted.
//!
//! A class file does not show everything that its source needs, such as `@Override` or an import.
//! So every class is assumed to be kept, unless it is declared inside a method that is deleted.

use std::collections::VecDeque;

use etio_bytecode::{Access, ClassFile, Constant, Effect, Handle, Invocation, Member};
use etio_core::{Interrupted, Watcher};
use rustc_hash::FxHashMap;

use super::cause::{Cause, Causes};
use crate::ids::{MethodId, TypeId};
use crate::jvm_names::INITIALIZER;
use crate::program::{Method, Origin, Program, Source};
use crate::{Reason, readable};

const RECORD: &str = "java/lang/Record";

struct Requirements<'p> {
    program: &'p mut Program,
    /// The methods that must be kept.
    causes: &'p mut Causes,
    /// The kept methods whose own requirements have not been followed yet.
    pending: VecDeque<MethodId>,
    /// The bridge methods that the compiler has generated for each method.
    bridges: FxHashMap<MethodId, Vec<MethodId>>,
}

/// Adds to `causes` the methods that are required by those already in it. `serialized` lists the
/// classes whose objects may be serialized.
pub(super) fn add(
    program: &mut Program,
    causes: &mut Causes,
    serialized: &[TypeId],
    watcher: &dyn Watcher,
) -> Result<(), Interrupted> {
    let mut classes = program.application.clone();
    let methods =
        Vec::from_iter(classes.iter().flat_map(|&it| &program.types[it].methods).copied());
    let stays = |it: &MethodId| causes.contains_key(it) || program.methods[*it].is_abstract();
    let pending = methods.iter().copied().filter(stays).collect();
    let mut all = Requirements { program, causes, pending, bridges: FxHashMap::default() };
    all.find_bridges(&methods);
    serialized.iter().for_each(|&class| all.keep_serial_version(class));
    all.keep_conditional_code();
    loop {
        watcher.check()?;
        all.run_to_fixed_point();
        let (staying, local): (Vec<_>, _) = classes.into_iter().partition(|&it| all.stays(it));
        if staying.is_empty() {
            return Ok(());
        }
        for &class in &staying {
            all.keep_implementations(class);
            all.keep_implicit(class);
        }
        for class in staying {
            all.run_to_fixed_point();
            all.keep_constructor(class);
        }
        classes = local;
    }
}

impl Requirements<'_> {
    fn keep(&mut self, method: MethodId, reason: Reason, text: impl FnOnce(&Program) -> String) {
        let own = &self.program.methods[method];
        let has_code = matches!(own.source, Source::Declared(_)) && !own.is_abstract();
        if has_code && self.program.is_application(method) && !self.causes.contains_key(&method) {
            self.causes.insert(method, Some(Cause::new(reason, text(self.program))));
            self.pending.push_back(method);
        }
    }

    fn keep_where(
        &mut self,
        class: TypeId,
        (reason, text): (Reason, &str),
        wanted: impl Fn(&Method) -> bool,
    ) {
        for method in self.program.types[class].methods.clone() {
            if wanted(&self.program.methods[method]) {
                self.keep(method, reason, |_| text.to_owned());
            }
        }
    }

    fn run_to_fixed_point(&mut self) {
        while let Some(method) = self.pending.pop_front() {
            // A method of the call graph has no cause, and is not scanned here, because the methods
            // that it names have all been entered already.
            let cause = self.causes.get(&method).cloned().flatten();
            for callee in if cause.is_some() { self.named_in(method) } else { Vec::new() } {
                // A bridge method does not appear in the source, so its target inherits its
                // explanation instead of naming it.
                let is_bridge = self.program.methods[method].access.contains(Access::BRIDGE);
                let inherited = cause.clone().filter(|_| is_bridge);
                self.keep(callee, Reason::Compilation, |program| match inherited {
                    Some(cause) => cause.text.to_string(),
                    None => format!("{} must stay, and names it", shown(program, method)),
                });
            }
            let bridges = self.bridges.get(&method).cloned().unwrap_or_default();
            for overriding in bridges.into_iter().chain([method]) {
                self.keep_overridden(overriding);
            }
        }
    }

    /// Whether the class still exists after all methods that are not kept have been deleted.
    fn stays(&mut self, class: TypeId) -> bool {
        let Some(file) = self.program.types[class].file.clone() else { return false };
        let Some(Member { class, name, descriptor }) = file.enclosing_method() else { return true };
        let owner = self.program.named(&class);
        let enclosing = self.program.declared(owner, &name, &descriptor);
        enclosing.is_none_or(|it| self.causes.contains_key(&it))
    }

    /// Keeps one of the declarations that the method overrides. The method may have `@Override`,
    /// which would not compile without any.
    fn keep_overridden(&mut self, method: MethodId) {
        let program = &*self.program;
        let own = &program.methods[method];
        let overridden = Vec::from_iter(declarations(program, own.owner, method));
        let stays = |it: &MethodId| {
            program.methods[*it].is_abstract()
                || !program.is_application(*it)
                || self.causes.contains_key(it)
        };
        if own.is_virtual()
            && !overridden.iter().any(stays)
            && let Some(&first) = overridden.first()
        {
            self.keep(first, Reason::Compilation, |program| {
                format!("{} overrides it, and may say so with @Override", shown(program, method))
            });
        }
    }

    /// Keeps the methods that a type must declare: those that implement abstract methods, and those
    /// that resolve a conflict between two interfaces. An interface keeps its implementations too,
    /// because a lambda of that type may rely on them.
    fn keep_implementations(&mut self, class: TypeId) {
        let program = &*self.program;
        let own = &program.types[class];
        let must_implement = own.is_concrete() || own.is_interface();
        let is_in_interface =
            |it: MethodId| program.types[program.methods[it].owner].is_interface();
        let has_rival =
            |it| is_in_interface(it) && declarations(program, class, it).any(is_in_interface);
        let mut inherited = Vec::from_iter(
            own.ancestors.iter().flat_map(|&it| &program.types[it].methods).copied(),
        );
        inherited.retain(|&it| {
            let method = &program.methods[it];
            method.is_virtual()
                && method.owner != class
                && (method.is_abstract() && must_implement || has_rival(it))
        });
        let mut ancestors = own.ancestors.iter().copied();
        let missing = ancestors.find(|&it| program.types[it].origin == Origin::Missing);
        for declared in inherited {
            let Some(method) = self.program.overrider(class, declared) else { continue };
            if method != declared {
                let text =
                    |program: &Program| format!("it implements {}", shown(program, declared));
                self.keep(method, Reason::Compilation, text);
            }
        }
        let Some(missing) = missing else { return };
        for method in self.program.overridable(class) {
            self.keep(method, Reason::Compilation, |program| {
                let name = program.types[missing].name.replace('/', ".");
                format!("it may implement a method of {name}, which is missing")
            });
        }
    }

    /// Keeps the methods that the compiler generates even if the source does not declare them.
    fn keep_implicit(&mut self, class: TypeId) {
        let cause =
            (Reason::Compilation, "the compiler may generate it to initialise static fields");
        self.keep_where(class, cause, |it| *it.name == *INITIALIZER);
        let own = &self.program.types[class];
        let Some(file) = own.file.clone() else { return };
        if own.access.contains(Access::ENUM) {
            let by_name = format!("(Ljava/lang/String;)L{};", own.name);
            self.keep_where(class, (Reason::Compilation, "every enum has it"), |it| {
                *it.name == *"values" && it.descriptor.starts_with("()")
                    || *it.name == *"valueOf" && *it.descriptor == *by_name
            });
        } else if self.program.extends(class, RECORD) {
            self.keep_where(class, (Reason::Compilation, "every record has its accessors"), |it| {
                it.descriptor.starts_with("()")
                    && file.fields.iter().any(|own| *own.name == *it.name)
            });
        }
    }

    /// Keeps one constructor. A class without any gets a default one, which may not compile and
    /// which other code can call.
    fn keep_constructor(&mut self, class: TypeId) {
        let mut constructors = self.program.types[class].methods.clone();
        constructors.retain(|&it| self.program.methods[it].is_constructor());
        if !constructors.iter().any(|it| self.causes.contains_key(it))
            && let Some(&first) = constructors.first()
        {
            self.keep(first, Reason::Compilation, |_| "its class needs a constructor".to_owned());
        }
    }

    /// Keeps the non-private methods of a class that has no `serialVersionUID`. The version of such
    /// a class is a hash of its non-private members, so deleting one makes stored objects
    /// unreadable.
    fn keep_serial_version(&mut self, class: TypeId) {
        let own = &self.program.types[class];
        let mut fields = own.fields.iter().map(|&it| &self.program.fields[it]);
        let is_fixed = fields.any(|it| *it.name == *"serialVersionUID")
            || own.access.contains(Access::ENUM)
            || self.program.extends(class, RECORD);
        if !is_fixed && !own.is_interface() {
            let text = "its class has no serialVersionUID, so stored objects need it to be read";
            self.keep_where(class, (Reason::Serialization, text), |it| {
                !it.access.contains(Access::PRIVATE)
            });
        }
    }

    /// Keeps the methods that disabled code may call. The compiler drops the calls in `if (DEBUG)`
    /// while that constant is false, so all methods are kept in each source file that declares such
    /// a constant or uses a class that does.
    fn keep_conditional_code(&mut self) {
        let program = &*self.program;
        let files = program
            .application
            .iter()
            .filter_map(|&it| Some((it, program.types[it].file.clone()?)));
        let files = Vec::from_iter(files);
        let mut switched = FxHashMap::default();
        let mut shared = FxHashMap::default();
        for (_, file) in &files {
            for field in
                file.fields.iter().filter(|it| it.descriptor == "Z" && it.number == Some(0))
            {
                switched.entry(source_of(file)).or_insert(&field.name);
                if !field.access.contains(Access::PRIVATE) {
                    shared.entry(&file.name).or_insert(&field.name);
                }
            }
        }
        for (_, file) in files.iter().filter(|_| !shared.is_empty()) {
            if let Some(&name) = file.texts().iter().find_map(|text| shared.get(text)) {
                switched.entry(source_of(file)).or_insert(name);
            }
        }
        for (class, file) in &files {
            if let Some(name) = switched.get(&source_of(file)) {
                let text = format!("code that the constant {name} turns off may call it");
                self.keep_where(*class, (Reason::Compilation, &text), |_| true);
            }
        }
    }

    fn find_bridges(&mut self, methods: &[MethodId]) {
        for &method in methods {
            if self.program.methods[method].access.contains(Access::BRIDGE) {
                for target in self.named_in(method) {
                    self.bridges.entry(target).or_default().push(method);
                }
            }
        }
    }

    /// Returns the methods that a method's code names in calls, lambdas and method references.
    fn named_in(&mut self, method: MethodId) -> Vec<MethodId> {
        let Method { owner, source, .. } = self.program.methods[method];
        let (Source::Declared(index), Some(file)) =
            (source, self.program.types[owner].file.clone())
        else {
            return Vec::new();
        };
        let named = file.with_body(index, |body| {
            let members = body.statements.iter().flat_map(|it| members(&it.effect));
            let resolve =
                |(how, member)| self.program.resolve(member, how == Invocation::Static, owner);
            Vec::from_iter(members.filter_map(resolve))
        });
        named.ok().flatten().unwrap_or_default()
    }
}

fn members<'e>(effect: &'e Effect<'e>) -> Vec<(Invocation, &'e Member<'e>)> {
    let handle = |constant: &'e Constant<'e>| match constant {
        Constant::Handle(Handle::Method(how, member)) => Some((*how, member)),
        _ => None,
    };
    match effect {
        Effect::Invoke { how, method, .. } => vec![(*how, method)],
        Effect::InvokeDynamic { site, .. } => site.constants.iter().filter_map(handle).collect(),
        _ => Vec::new(),
    }
}

/// Returns the other virtual methods with the same name and descriptor in the class and its
/// supertypes.
fn declarations(
    program: &Program,
    class: TypeId,
    method: MethodId,
) -> impl Iterator<Item = MethodId> {
    let selector = program.methods[method].selector;
    let ancestors = program.types[class].ancestors.iter();
    let alike = ancestors.filter_map(move |&it| program.types[it].method(selector));
    alike.filter(move |&it| it != method && program.methods[it].is_virtual())
}

/// Returns a key that identifies the source file of a class: its package, and its file name or else
/// the name of its outermost class.
fn source_of(file: &ClassFile) -> (&str, &str) {
    let (package, name) = file.name.rsplit_once('/').unwrap_or(("", &file.name));
    let outermost = name.split('$').next().unwrap_or(name);
    (package, file.source.as_deref().unwrap_or(outermost))
}

fn shown(program: &Program, method: MethodId) -> String {
    readable(&program.symbol(method))
}
