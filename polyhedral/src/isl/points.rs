//! Single points of sets.

use std::ffi::{c_int, c_void};

use super::Set;
use super::binding::{Argument, Dim, Output, call, methods, objects};
use super::functions::Val;
use crate::Result;

objects! {
    struct Point = "isl_point";
}

methods! {
    impl Point {
        fn coordinate(kind: Dim, position: usize) -> Val = keep isl_point_get_coordinate_val;
    }

    impl Set {
        fn sample_point() -> Point = take isl_set_sample_point;
        fn lexmin() -> Set = take isl_set_lexmin;
        fn fix_val(kind: Dim, position: usize, value: &Val) -> Set = take isl_set_fix_val;
        fn move_dims(to: Dim, at: usize, from: Dim, first: usize, count: usize) -> Set = take isl_set_move_dims;
    }
}

impl Point {
    fn coordinates(&self, count: usize) -> Result<Vec<i64>> {
        (0..count)
            .map(|position| self.coordinate(Dim::Out, position)?.to_i64())
            .collect()
    }
}

impl Set {
    /// The points whose first dimensions of a kind have these `values`.
    pub fn fix(&self, kind: Dim, values: &[i64]) -> Result<Self> {
        values
            .iter()
            .enumerate()
            .try_fold(self.clone(), |set, (at, &value)| {
                set.fix_val(kind, at, &Val::new(value)?)
            })
    }

    /// The points whose dimension `position` of a kind is `least` or more.
    pub fn at_least(&self, kind: Dim, position: usize, least: i64) -> Result<Self> {
        self.lower_bound(kind, position, &Val::new(least)?)
    }

    /// The points whose dimension `position` of a kind is `most` or less.
    pub fn at_most(&self, kind: Dim, position: usize, most: i64) -> Result<Self> {
        self.upper_bound(kind, position, &Val::new(most)?)
    }

    /// The coordinates of any one point.
    pub fn any_point(&self) -> Result<Option<Vec<i64>>> {
        if self.is_empty()? {
            Ok(None)
        } else {
            self.sample_point()?
                .coordinates(self.dim(Dim::Out)?)
                .map(Some)
        }
    }

    /// The parameters and then the coordinates of one point: the least without a negative number, if there is such.
    pub fn small_point(&self) -> Result<Option<Vec<i64>>> {
        let flat = self
            .flatten()?
            .move_dims(Dim::Out, 0, Dim::Param, 0, self.dim(Dim::Param)?)?;
        let positive = (0..flat.dim(Dim::Out)?)
            .try_fold(flat.clone(), |set, at| set.at_least(Dim::Out, at, 0))?;
        if positive.is_empty()? {
            flat.any_point()
        } else {
            positive.lexmin()?.any_point()
        }
    }

    /// The coordinates of all its points in order, or `None` if it has more than `limit`. Its parameters must be fixed.
    pub fn points(&self, limit: usize) -> Result<Option<Vec<Vec<i64>>>> {
        type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
        unsafe extern "C" {
            fn isl_set_foreach_point(set: *mut c_void, visit: Visit, user: *mut c_void) -> c_int;
        }
        unsafe extern "C" fn visit(point: *mut c_void, user: *mut c_void) -> c_int {
            // SAFETY: isl gives up the point, and passes on the pointer below, which nothing else uses meanwhile.
            let (point, (found, limit)) = unsafe {
                (
                    Point::adopt(point),
                    &mut *user.cast::<(Vec<Point>, usize)>(),
                )
            };
            found.extend(point);
            if found.len() > *limit { -1 } else { 0 }
        }
        if !self.is_bounded()? {
            return Ok(None);
        }
        let mut state: (Vec<Point>, usize) = (Vec::new(), limit);
        // SAFETY: the function keeps the set. Stopping early is no error, and any other is left in the context.
        unsafe {
            call::<bool>(|_| {
                isl_set_foreach_point(self.keep(), visit, (&raw mut state).cast()).max(0)
            })?
        };
        if state.0.len() > limit {
            return Ok(None);
        }
        let count = self.dim(Dim::Out)?;
        let mut points = state
            .0
            .iter()
            .map(|point| point.coordinates(count))
            .collect::<Result<Vec<_>>>()?;
        points.sort();
        Ok(Some(points))
    }
}
