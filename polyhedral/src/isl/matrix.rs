//! Polyhedra as rows of integers.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use super::binding::{Argument, call, methods, objects};
use super::functions::Val;
use super::{BasicSet, Set, Space};
use crate::{Error, Result};

/// The order of the columns, as isl numbers the kinds: the constant, parameters, coordinates,
/// existential variables.
const COLUMNS: [c_int; 4] = [0, 1, 3, 4];

/// The most rows that are handed to isl in one matrix.
const MAX_ROWS: usize = 16;
/// How many pivots take as long as building a set.
const PIVOTS_PER_SET: u128 = 16;

unsafe extern "C" {
    fn isl_mat_alloc(ctx: *mut c_void, rows: c_uint, columns: c_uint) -> *mut c_void;
    fn isl_mat_set_element_si(
        matrix: *mut c_void,
        row: c_int,
        column: c_int,
        value: c_int,
    ) -> *mut c_void;
    fn isl_mat_set_element_val(
        matrix: *mut c_void,
        row: c_int,
        column: c_int,
        value: *mut c_void,
    ) -> *mut c_void;
    fn isl_space_set_alloc(ctx: *mut c_void, params: c_uint, dims: c_uint) -> *mut c_void;
    fn isl_basic_set_equalities_matrix(
        set: *mut c_void,
        a: c_int,
        b: c_int,
        c: c_int,
        d: c_int,
    ) -> *mut c_void;
    fn isl_basic_set_inequalities_matrix(
        set: *mut c_void,
        a: c_int,
        b: c_int,
        c: c_int,
        d: c_int,
    ) -> *mut c_void;
    fn isl_basic_set_from_constraint_matrices(
        space: *mut c_void,
        equalities: *mut c_void,
        inequalities: *mut c_void,
        a: c_int,
        b: c_int,
        c: c_int,
        d: c_int,
    ) -> *mut c_void;
    fn isl_basic_set_partial_lexmin(
        set: *mut c_void,
        domain: *mut c_void,
        empty: *mut *mut c_void,
    ) -> *mut c_void;
}

objects! {
    struct Matrix = "isl_mat";
}

methods! {
    impl Matrix {
        fn rows() -> usize = keep isl_mat_rows;
        fn columns() -> usize = keep isl_mat_cols;
        fn get(row: usize, column: usize) -> Val = keep isl_mat_get_element_val;
    }
}

impl Matrix {
    /// Rows that are too short are padded with zeros.
    fn new(rows: &[Vec<i64>], columns: usize) -> Result<Self> {
        let entries = rows.len().saturating_mul(columns);
        let is_too_large = c_int::try_from(entries.max(columns)).is_err();
        if is_too_large || rows.iter().any(|row| row.len() > columns) {
            return Err(Error::Solver(
                "the constraints do not fit in a matrix".to_owned(),
            ));
        }
        // SAFETY: each step takes the matrix and gives it back, or null, which the next passes on.
        unsafe {
            call(|ctx| {
                let mut matrix = isl_mat_alloc(ctx, rows.len() as c_uint, columns as c_uint);
                for (row, entries) in rows.iter().enumerate() {
                    for column in 0..columns {
                        let entry = entries.get(column).copied().unwrap_or(0);
                        matrix = set_element(matrix, row, column, entry);
                    }
                }
                matrix
            })
        }
    }

    fn to_rows(&self) -> Result<Vec<Vec<i64>>> {
        let columns = self.columns()?;
        let mut rows = Vec::new();
        for row in 0..self.rows()? {
            let entries = (0..columns).map(|column| self.get(row, column)?.to_i64());
            rows.push(entries.collect::<Result<_>>()?);
        }
        Ok(rows)
    }
}

/// Takes `matrix`, and gives it back with one entry set, or null.
///
/// # Safety
/// `matrix` must be null or an `isl_mat` that the caller owns.
unsafe fn set_element(matrix: *mut c_void, row: usize, column: usize, entry: i64) -> *mut c_void {
    if let Ok(small) = c_int::try_from(entry) {
        // SAFETY: the caller's promise.
        return unsafe { isl_mat_set_element_si(matrix, row.keep(), column.keep(), small) };
    }
    let large = Val::new(entry).map_or(null_mut(), |value| value.take());
    // SAFETY: the caller's promise. The function takes the value too, and accepts null.
    unsafe { isl_mat_set_element_val(matrix, row.keep(), column.keep(), large) }
}

/// Affine constraints. A row is a constant and then the coefficient of each variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    /// The number of variables. A row may leave out zeros at its end.
    pub variables: usize,
    /// The rows that equal zero.
    pub equalities: Vec<Vec<i64>>,
    /// The rows that are at least zero.
    pub inequalities: Vec<Vec<i64>>,
}

impl Constraints {
    /// The constraints of `set`, over its parameters, its coordinates and its existential
    /// variables.
    pub fn of(set: &BasicSet) -> Result<Self> {
        let [a, b, c, d] = COLUMNS;
        // SAFETY: the function keeps the set and gives a new matrix.
        let equalities: Matrix =
            unsafe { call(|_| isl_basic_set_equalities_matrix(set.keep(), a, b, c, d))? };
        // SAFETY: as above.
        let inequalities: Matrix =
            unsafe { call(|_| isl_basic_set_inequalities_matrix(set.keep(), a, b, c, d))? };
        let variables = equalities.columns()? - 1;
        Ok(Self {
            variables,
            equalities: equalities.to_rows()?,
            inequalities: inequalities.to_rows()?,
        })
    }

    /// The integer solutions, as a set without parameters.
    pub fn to_set(&self) -> Result<BasicSet> {
        self.to_set_with_params(0)
    }

    /// The same with the first variables as parameters, which have no names.
    pub(super) fn to_set_with_params(&self, params: usize) -> Result<BasicSet> {
        self.to_set_in(&self.space(params)?)
    }

    /// The same in `space`, whose parameters and coordinates are the variables.
    pub(crate) fn to_set_in(&self, space: &Space) -> Result<BasicSet> {
        // isl goes over each entry many times, and counts none of that.
        super::charge(self.entries() as u128 * PIVOTS_PER_SET)?;
        self.rows_to_set(&self.equalities, &self.inequalities, space)
    }

    fn rows_to_set(
        &self,
        equalities: &[Vec<i64>],
        inequalities: &[Vec<i64>],
        space: &Space,
    ) -> Result<BasicSet> {
        // isl takes cubic time in the rows of a matrix, and far less to intersect two sets.
        if equalities.len() + inequalities.len() > MAX_ROWS {
            let equalities = equalities.split_at(equalities.len() / 2);
            let inequalities = inequalities.split_at(inequalities.len() / 2);
            let first_half = self.rows_to_set(equalities.0, inequalities.0, space)?;
            let second_half = self.rows_to_set(equalities.1, inequalities.1, space)?;
            return first_half.intersect(&second_half);
        }
        let [a, b, c, d] = COLUMNS;
        let equalities = Matrix::new(equalities, self.variables + 1)?;
        let inequalities = Matrix::new(inequalities, self.variables + 1)?;
        // SAFETY: the function takes all three objects and gives a new one.
        unsafe {
            call(|_| {
                isl_basic_set_from_constraint_matrices(
                    space.take(),
                    equalities.take(),
                    inequalities.take(),
                    a,
                    b,
                    c,
                    d,
                )
            })
        }
    }

    fn entries(&self) -> usize {
        (self.equalities.len() + self.inequalities.len()).saturating_mul(self.variables)
    }

    fn space(&self, params: usize) -> Result<Space> {
        // SAFETY: the call gives a new space.
        unsafe {
            call(|ctx| {
                isl_space_set_alloc(ctx, params as c_uint, (self.variables - params) as c_uint)
            })
        }
    }
}

impl BasicSet {
    /// Its least point for each value of the parameters in `domain`.
    pub(super) fn partial_lexmin(&self, domain: &Self) -> Result<Set> {
        // SAFETY: the function takes both sets, gives a new one, and accepts null for the last
        // parameter.
        unsafe { call(|_| isl_basic_set_partial_lexmin(self.take(), domain.take(), null_mut())) }
    }
}
