//! Links an `invokedynamic` whose bootstrap method has no built-in model, such as those that the
//! compilers of other JVM languages emit.

use etio_bytecode::{Access, Constant, Dynamic, Handle, Invocation, descriptor};

use super::Builder;
use crate::ids::{MethodId, Var};
use crate::ir::Callee;
use crate::jvm_names::{METHOD_HANDLE, OBJECT};

const GET_TARGET: [&str; 3] =
    ["java/lang/invoke/CallSite", "getTarget", "()Ljava/lang/invoke/MethodHandle;"];
const INVOKE: [&str; 3] =
    [METHOD_HANDLE, "invokeWithArguments", "([Ljava/lang/Object;)Ljava/lang/Object;"];
const LOOKUP: &str = "java/lang/invoke/MethodHandles$Lookup";
const NUMBER: &str = "java/lang/Number";
const METHOD_TYPE: &str = "java/lang/invoke/MethodType";

impl Builder<'_> {
    /// Runs the bootstrap method, and invokes the target of the call site that it returns. `name`
    /// and `constants` are the variables that hold the site's name and static arguments. Returns
    /// the variable for the result, if that is a reference.
    pub(super) fn link_by_bootstrap(
        &mut self,
        site: &Dynamic,
        name: Option<Var>,
        constants: &[Option<Var>],
        arguments: &[Option<Var>],
    ) -> Option<Var> {
        self.warn_of(site);
        self.call_constant_handles(site, arguments);
        let returned = self
            .call_bootstrap(site, name, constants)
            .and_then(|call_site| self.invoke_target(call_site, arguments));
        let class = self.program.of_descriptor(descriptor::split(&site.descriptor)?.1)?;
        let unknown = self.unknown(class, None);
        let result = self.narrowed(unknown, class);
        returned.into_iter().for_each(|returned| self.copy(result, returned));
        Some(result)
    }

    /// Calls the bootstrap method, and returns the variable that holds the resulting `CallSite`.
    fn call_bootstrap(
        &mut self,
        site: &Dynamic,
        name: Option<Var>,
        constants: &[Option<Var>],
    ) -> Option<Var> {
        let bootstrap = self.program.resolve(&site.bootstrap, true, self.owner())?;
        let [lookup, method_type] = [LOOKUP, METHOD_TYPE].map(|class| {
            let class = self.program.class(class);
            Some(self.unknown(class, None))
        });
        let values = [&[lookup, name, method_type], constants].concat();
        let arguments = self.bootstrap_arguments(bootstrap, &values);
        let callee = self.callee(bootstrap, true);
        Some(self.call(callee, None, arguments))
    }

    /// Matches the values to the bootstrap method's parameters. Variable arguments are collected
    /// into an array, and numbers are boxed.
    fn bootstrap_arguments(
        &mut self,
        bootstrap: MethodId,
        values: &[Option<Var>],
    ) -> Vec<Option<Var>> {
        let parameters = self.program.signature(bootstrap).0;
        let is_variadic = self.program.methods[bootstrap].access.contains(Access::VARARGS);
        let mut arguments = Vec::new();
        for (place, class) in parameters.iter().enumerate() {
            let rest = values.get(place..).unwrap_or_default();
            arguments.push(class.map(|class| {
                if is_variadic && place + 1 == parameters.len() {
                    let array = self.allocate(class);
                    self.store_elements(array, rest, NUMBER);
                    array
                } else {
                    rest.first().copied().flatten().unwrap_or_else(|| self.unknown(class, None))
                }
            }));
        }
        arguments
    }

    fn invoke_target(&mut self, call_site: Var, arguments: &[Option<Var>]) -> Option<Var> {
        let [get_target, invoke] = [GET_TARGET, INVOKE].map(|[class, name, descriptor]| {
            let class = self.program.class(class);
            self.program.find(class, name, descriptor)
        });
        let target = self.call(Callee::Virtual(get_target?), Some(call_site), Vec::new());
        let class = self.program.class(&descriptor::array_of(OBJECT));
        let array = self.allocate(class);
        self.store_elements(array, arguments, OBJECT);
        Some(self.call(Callee::Virtual(invoke?), Some(target), vec![Some(array)]))
    }

    /// Stores the values in an array. `None` stands for a primitive value, which becomes an unknown
    /// object of the class `boxed`.
    fn store_elements(&mut self, array: Var, values: &[Option<Var>], boxed: &str) {
        let boxed = self.program.class(boxed);
        for value in values {
            let value = value.unwrap_or_else(|| self.unknown(boxed, None));
            self.store(array, self.program.element, value);
        }
    }

    /// Calls the method handles among the site's constants directly. The bootstrap method may be
    /// missing, or may generate a class to call them, and then these calls would be lost.
    fn call_constant_handles(&mut self, site: &Dynamic, arguments: &[Option<Var>]) {
        let values = self.var();
        arguments.iter().flatten().for_each(|&argument| self.copy(values, argument));
        for constant in &site.constants {
            if let Constant::Handle(Handle::Method(how, member)) = constant
                && let Some(method) =
                    self.program.resolve(member, *how == Invocation::Static, self.owner())
            {
                self.reflect(method, *how == Invocation::Special, values, values);
            }
        }
    }

    fn warn_of(&mut self, site: &Dynamic) {
        let warning = format!(
            "calls that {}.{} links at run time may be missing",
            site.bootstrap.class, site.bootstrap.name
        );
        if !self.program.warnings.contains(&warning) {
            self.program.warnings.push(warning);
        }
    }
}
