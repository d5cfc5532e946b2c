//! `psi`: predicated code in SSA form, after Stoutchinin and de Ferrière.
//!
//! A [`Guard`] runs one op if a predicate holds. A [`Merge`], the psi function, picks among values
//! that were defined under different predicates, as a block's argument picks among those that come
//! from different blocks. Predicates are plain `i1` values, and [`relations`] says what follows
//! from how they are computed.

mod guard;
mod merge;
pub mod relations;

pub use guard::{Guard, Yield};
pub use merge::Merge;
use terrace_ir::{Dialect, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "psi",
        "Predicated code in SSA form: guarded ops, and merges of their results.",
    )
    .with_ops(ops![Guard, Yield, Merge])
}
