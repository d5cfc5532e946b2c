//! IR that Python objects share, and handles into it that know when they are stale.
//!
//! An `Ir` never reuses a slot, so the handle of an erased op stays that op's. A pipeline may
//! replace whole functions, so it ends the store's epoch, and with it every handle. Readers take a
//! snapshot, which an edit leaves alone.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use terrace::ir::{Block, Context, Diagnostic, Ir, Op, Source, Value, ValueDef};

use crate::environment::Environment;
use crate::errors::{self, Error, StaleHandleError};

/// A module, or the function or module that a pass has on loan.
pub struct Store {
    pub environment: Environment,
    /// The texts that its locations point into.
    pub sources: Arc<[Source]>,
    state: Mutex<State>,
}

struct State {
    /// `None` once a loan has ended.
    ir: Option<Arc<Ir>>,
    epoch: u64,
}

fn loan_ended() -> PyErr {
    StaleHandleError::new_err("this IR was given to a pass that has ended")
}

impl Store {
    pub fn new(
        environment: Environment,
        sources: Arc<[Source]>,
        ir: impl Into<Arc<Ir>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            environment,
            sources,
            state: Mutex::new(State {
                ir: Some(ir.into()),
                epoch: 0,
            }),
        })
    }

    /// Another store with the same environment and sources.
    pub fn sibling(&self, ir: impl Into<Arc<Ir>>) -> Arc<Self> {
        Self::new(self.environment.clone(), self.sources.clone(), ir)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn snapshot(&self) -> PyResult<Arc<Ir>> {
        self.state().ir.clone().ok_or_else(loan_ended)
    }

    /// A copy of `snapshot` to work on, if it is valid, under all that the environment has by now.
    pub fn verified_copy(&self, snapshot: &Ir) -> PyResult<Ir> {
        let mut copy = snapshot.clone();
        copy.set_context(&self.environment.context());
        copy.verify().map_err(|error| self.raise(&error))?;
        Ok(copy)
    }

    /// Puts `new` in place of `snapshot`, unless that would lose an edit.
    pub fn replace(&self, snapshot: &Arc<Ir>, new: Ir) -> PyResult<()> {
        let mut state = self.state();
        if !Arc::ptr_eq(state.ir.as_ref().ok_or_else(loan_ended)?, snapshot) {
            return Err(Error::new_err(
                "the module was changed while a pipeline ran on it, whose result is dropped",
            ));
        }
        *state = State {
            ir: Some(Arc::new(new)),
            epoch: state.epoch + 1,
        };
        Ok(())
    }

    /// Ends the loan.
    pub fn take(&self) -> PyResult<Ir> {
        self.state()
            .ir
            .take()
            .map(Arc::unwrap_or_clone)
            .ok_or_else(loan_ended)
    }

    pub fn root(self: &Arc<Self>) -> PyResult<Handle<Op>> {
        let state = self.state();
        let root = state.ir.as_ref().ok_or_else(loan_ended)?.root();
        Ok(Scope {
            store: self.clone(),
            epoch: state.epoch,
            path: Arc::default(),
        }
        .handle(root))
    }

    pub fn raise(&self, diagnostic: &Diagnostic) -> PyErr {
        errors::raise(diagnostic, &self.sources)
    }
}

/// One function or module within a store.
#[derive(Clone)]
pub struct Scope {
    pub store: Arc<Store>,
    epoch: u64,
    /// The stand-ins that lead to it.
    path: Arc<[Op]>,
}

impl Scope {
    fn identity(&self) -> (*const Store, u64, &[Op]) {
        (Arc::as_ptr(&self.store), self.epoch, &self.path)
    }

    pub fn context(&self) -> Context {
        self.store.environment.context()
    }

    pub fn handle<T>(&self, id: T) -> Handle<T> {
        Handle {
            scope: self.clone(),
            id,
        }
    }

    /// The handle that Python has for `op` of this scope's `ir`. That of a function or module is
    /// its own root.
    pub fn op(&self, ir: &Ir, op: Op) -> Handle<Op> {
        match ir.nested(op) {
            Some(nested) => Self {
                path: [&self.path[..], &[op]].concat().into(),
                ..self.clone()
            }
            .handle(nested.root()),
            None => self.handle(op),
        }
    }

    /// What stands for this scope in the one around it.
    pub fn stand_in(&self) -> Option<Handle<Op>> {
        self.path.split_last().map(|(&op, path)| {
            Self {
                path: path.into(),
                ..self.clone()
            }
            .handle(op)
        })
    }

    pub fn check_current(&self) -> PyResult<()> {
        self.current(&mut self.store.state()).map(drop)
    }

    fn current<'a>(&self, state: &'a mut State) -> PyResult<&'a mut Arc<Ir>> {
        let ir = state.ir.as_mut().ok_or_else(loan_ended)?;
        let outdated = || {
            StaleHandleError::new_err(
                "a pipeline has run on the module since this was taken from it",
            )
        };
        (state.epoch == self.epoch)
            .then_some(ir)
            .ok_or_else(outdated)
    }
}

/// An op, block or value.
pub trait Entity: Copy {
    const NOUN: &str;

    fn is_alive(self, ir: &Ir) -> bool;

    fn erased() -> PyErr {
        StaleHandleError::new_err(format!("this {} has been erased", Self::NOUN))
    }

    fn alive_in(self, ir: &Ir) -> PyResult<Self> {
        self.is_alive(ir).then_some(self).ok_or_else(Self::erased)
    }
}

impl Entity for Op {
    const NOUN: &str = "op";

    fn is_alive(self, ir: &Ir) -> bool {
        !ir.is_erased(self)
    }
}

impl Entity for Block {
    const NOUN: &str = "block";

    fn is_alive(self, ir: &Ir) -> bool {
        ir.block_owner(self).is_some_and(|owner| owner.is_alive(ir))
    }
}

impl Entity for Value {
    const NOUN: &str = "value";

    fn is_alive(self, ir: &Ir) -> bool {
        match ir.def(self) {
            ValueDef::Result(op, _) => op.is_alive(ir),
            ValueDef::Argument(block, _) => block.is_alive(ir),
            ValueDef::Nothing => false,
        }
    }
}

/// An entity with the scope in which its number has a meaning.
#[derive(Clone)]
pub struct Handle<T> {
    pub scope: Scope,
    id: T,
}

impl<T: Entity> Handle<T> {
    /// Lets `look` see a snapshot in which the entity is alive.
    pub fn read<R>(&self, look: impl FnOnce(&Ir, T) -> R) -> PyResult<R> {
        let snapshot = self.scope.current(&mut self.scope.store.state())?.clone();
        let ir = self
            .scope
            .path
            .iter()
            .try_fold(&*snapshot, |ir, &op| ir.nested(op))
            .ok_or_else(T::erased)?;
        Ok(look(ir, self.id.alive_in(ir)?))
    }

    /// Lets `change` edit the scope under the store's lock, so it calls no Python and reads no
    /// handle.
    pub fn edit<R>(&self, change: impl FnOnce(&mut Ir, T) -> PyResult<R>) -> PyResult<R> {
        let mut state = self.scope.store.state();
        let top = Arc::make_mut(self.scope.current(&mut state)?);
        let ir = self
            .scope
            .path
            .iter()
            .try_fold(top, |ir, &op| ir.nested_mut(op))
            .ok_or_else(T::erased)?;
        let id = self.id.alive_in(ir)?;
        errors::guard(|| change(ir, id))
    }

    /// The entity for use in an edit of `scope`, which has to see that it is still
    /// [alive](Entity::alive_in).
    pub fn within(&self, scope: &Scope) -> PyResult<T> {
        self.read(|_, _| ())?;
        let other = if Arc::ptr_eq(&self.scope.store, &scope.store) {
            "function"
        } else {
            "module or pass"
        };
        let foreign =
            || PyValueError::new_err(format!("this {} belongs to another {other}", T::NOUN));
        (self.scope.identity() == scope.identity())
            .then_some(self.id)
            .ok_or_else(foreign)
    }

    /// Text for `repr`, which never raises.
    pub fn describe(&self, class: &str, details: impl FnOnce(&Ir, T) -> String) -> String {
        self.read(details).map_or_else(
            |_| format!("<stale {class}>"),
            |details| format!("<{class} {details}>"),
        )
    }
}

impl<T: PartialEq> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.scope.identity() == other.scope.identity()
    }
}

impl<T: Hash> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.id, self.scope.identity()).hash(state);
    }
}
