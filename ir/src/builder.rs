//! Inserting ops at a moving point. The `build` function of every op, and every rewrite pattern,
//! works through a [`Builder`].

use std::ops::{Deref, DerefMut};

use crate::{
    Attr, Block, Datum, InsertPoint, Ir, Location, Mapping, Op, OpKind, OpState, Successor, Type,
    Value,
};

/// An [`Ir`] with a place to insert at and a location to give new ops. Ops appear in the order they
/// are built.
///
/// It dereferences to the `Ir`, whose edits a rewrite driver observes by itself, so it is also the
/// rewriter.
pub struct Builder<'a> {
    ir: &'a mut Ir,
    point: InsertPoint,
    location: Location,
}

impl<'a> Builder<'a> {
    /// A builder at `point`.
    pub fn new(ir: &'a mut Ir, point: InsertPoint, location: Location) -> Self {
        Self {
            ir,
            point,
            location,
        }
    }

    /// A builder just before `op`, with its location.
    pub fn before(ir: &'a mut Ir, op: impl Into<Op>) -> Self {
        let op = op.into();
        let location = ir.location(op);
        Self::new(ir, InsertPoint::Before(op), location)
    }

    /// A second builder, at `point` and with the same location. This one resumes where it was.
    pub fn at(&mut self, point: InsertPoint) -> Builder<'_> {
        Builder::new(self.ir, point, self.location)
    }

    /// Where the next op goes.
    pub fn point(&self) -> InsertPoint {
        self.point
    }

    /// The block that the next op goes into.
    pub fn block(&self) -> Block {
        self.ir.resolve(self.point).block
    }

    /// Moves the builder.
    pub fn set_point(&mut self, point: InsertPoint) {
        self.point = point;
    }

    /// The location that new ops get.
    pub fn current_location(&self) -> Location {
        self.location
    }

    /// Changes the location that new ops get.
    pub fn set_current_location(&mut self, location: Location) {
        self.location = location;
    }

    /// Creates and inserts an op.
    pub fn insert(&mut self, state: OpState) -> Op {
        let op = self.ir.create_op(state);
        self.place(op)
    }

    /// Inserts a function or module.
    pub fn insert_nested(&mut self, nested: Ir) -> Op {
        let op = self.ir.create_nested(nested);
        self.place(op)
    }

    /// Inserts a copy of `op`; see [`Ir::clone_op`].
    pub fn insert_clone(&mut self, op: impl Into<Op>, mapping: &mut Mapping) -> Op {
        let copy = self.ir.clone_op(op, mapping);
        self.place(copy)
    }

    /// Inserts the constant op of whichever registered dialect can give `value` the type `ty`.
    pub fn materialize(&mut self, value: Attr, ty: Type) -> Option<Value> {
        let context = self.ir.context().clone();
        context
            .registry()
            .dialects()
            .find_map(|dialect| dialect.materializer?(self, value, ty))
    }

    /// [Materialises](Self::materialize) the zero of a number type, or a vector of them.
    pub fn zero(&mut self, ty: Type) -> Option<Value> {
        let scalar = Datum::from_bits(0, ty.scalar(), self.context())?;
        let zero = if ty.scalar() == ty {
            scalar.to_attr(ty)?
        } else {
            Attr::dense(ty, vec![0])
        };
        self.materialize(zero, ty)
    }

    /// Inserts an unconditional branch of a `kind` that has [`Trait::Jump`](crate::Trait::Jump).
    pub fn jump(&mut self, kind: OpKind, target: Successor) -> Op {
        let mut state = OpState::new(kind, self.current_location());
        state.successors.push(target);
        self.insert(state)
    }

    /// Moves an existing op to the builder's point.
    pub fn place(&mut self, op: Op) -> Op {
        self.ir.move_op(op, self.point);
        if matches!(self.point, InsertPoint::After(_) | InsertPoint::Start(_)) {
            self.point = InsertPoint::After(op);
        }
        op
    }
}

impl Deref for Builder<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}
