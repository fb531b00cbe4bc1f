//! Which copy of a library's method a call goes to.
//!
//! Whatever a library allocates belongs to the place in the application that caused it: the `new`
//! of a map owns the map's table, nodes and iterators. Methods are analysed once for each owner.

use super::Solution;
use crate::ids::{MethodId, ObjectId, SiteId};
use crate::ir::{Callee, Sharing};
use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Context {
    Shared,
    /// An object that the application allocates, or a container that a library keeps for itself.
    Object(ObjectId),
    /// A call by the application, such as of a factory.
    Call(SiteId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) method: MethodId,
    pub(super) context: Context,
    /// The call that this is a copy for, if it is a model for each call or an accessor below one.
    pub(super) site: Option<SiteId>,
}

impl Key {
    pub(super) fn shared(method: MethodId) -> Self {
        Self { method, context: Context::Shared, site: None }
    }
}

impl Solution {
    /// The method must have its body.
    pub(super) fn key(
        &self,
        program: &Program,
        site: SiteId,
        method: MethodId,
        receiver: Option<ObjectId>,
    ) -> Key {
        let callee = self.whole.call(site).callee;
        if let Some(key) = self.key_for_any_site(program, callee, method, receiver) {
            return key;
        }
        let caller = self.whole.sites[site].caller;
        let (is_from_application, above) =
            (self.whole.instances[caller].is_application, self.frames[caller].key);
        let inherited = if is_from_application && !program.is_plain {
            Context::Call(site)
        } else {
            above.context
        };
        if matches!(callee, Callee::Accessor(_)) {
            return Key { method, context: inherited, site: above.site };
        }
        if program.methods[method].model.is_some_and(|model| model.is_per_site) {
            return Key { method, context: inherited, site: above.site.or(Some(site)) };
        }
        let context = match self.owner(receiver) {
            // Or all who call `Optional.empty().orElse(x)` would get each other's `x`.
            Context::Shared => inherited,
            // The method adds a link to a chain.
            _ if is_from_application => inherited,
            owner => owner,
        };
        Key { method, context, site: None }
    }

    /// The key, if it does not depend on the site. The method must have its body.
    pub(super) fn key_for_any_site(
        &self,
        program: &Program,
        callee: Callee,
        method: MethodId,
        receiver: Option<ObjectId>,
    ) -> Option<Key> {
        if program.is_application(method) {
            return Some(Key::shared(method));
        }
        if let Callee::Accessor(action) = callee {
            return (!action.only_moves_objects()).then_some(Key::shared(method));
        }
        let own = &program.methods[method];
        if own.model.is_some_and(|model| model.is_per_site) {
            return None;
        }
        let sharing = own.body.as_ref().map_or(Sharing::Never, |body| body.sharing);
        let context = match (sharing, self.owner(receiver)) {
            (Sharing::Always, _) | (Sharing::IfUnowned, Context::Shared) => Context::Shared,
            (Sharing::NotByReceiver, _) | (_, Context::Shared) => return None,
            (_, owner) => owner,
        };
        Some(Key { method, context, site: None })
    }

    fn owner(&self, receiver: Option<ObjectId>) -> Context {
        receiver.map_or(Context::Shared, |receiver| self.objects[receiver].owner)
    }
}
