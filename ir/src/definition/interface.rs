//! Finding an op's implementation of a trait at run time.

use std::any::{Any, TypeId, type_name};

use super::OpType;
use crate::Op;

/// Says that the trait object `Self` can be made from a `T`. The [`interface`](crate::interface)
/// macro implements it.
#[diagnostic::on_unimplemented(
    message = "`{T}` does not implement the interface `{Self}`",
    note = "an interface is a trait marked `#[interface]`"
)]
pub trait ImplementedBy<T> {
    /// Boxes the implementation.
    fn wrap(implementation: T) -> Box<Self>;
}

/// Makes the trait object `I` for an op.
pub(crate) type Wrapper<I> = Box<dyn Fn(Op) -> Box<I> + Send + Sync>;

struct Entry {
    interface: TypeId,
    name: &'static str,
    wrapper: Box<dyn Any + Send + Sync>,
}

/// The interfaces of one kind of op.
#[derive(Default)]
pub struct InterfaceTable(Vec<Entry>);

impl InterfaceTable {
    /// Records that the op type `T` implements `I`.
    pub fn add<T: OpType, I: ImplementedBy<T> + ?Sized + 'static>(&mut self) {
        self.add_with::<I>(|op| I::wrap(T::from_op_unchecked(op)));
    }

    /// Implements `I` by whatever `wrap` returns for an op, in place of any earlier implementation.
    pub fn add_with<I: ?Sized + 'static>(
        &mut self,
        wrap: impl Fn(Op) -> Box<I> + Send + Sync + 'static,
    ) {
        let wrapper: Wrapper<I> = Box::new(wrap);
        self.0.retain(|entry| entry.interface != TypeId::of::<I>());
        self.0.push(Entry {
            interface: TypeId::of::<I>(),
            name: type_name::<I>(),
            wrapper: Box::new(wrapper),
        });
    }

    /// The name of each interface, for documentation.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0
            .iter()
            .filter_map(|entry| entry.name.rsplit([':', ' ']).next())
    }

    #[inline]
    pub(crate) fn get<I: ?Sized + 'static>(&self) -> Option<&Wrapper<I>> {
        let entry = self
            .0
            .iter()
            .find(|entry| entry.interface == TypeId::of::<I>())?;
        entry.wrapper.downcast_ref()
    }
}
