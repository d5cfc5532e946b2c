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
        let mut set = self.clone();
        for (position, &value) in values.iter().enumerate() {
            set = set.fix_val(kind, position, &Val::new(value)?)?;
        }
        Ok(set)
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
            return Ok(None);
        }
        let point = self.sample_point()?;
        Ok(Some(point.coordinates(self.dim(Dim::Out)?)?))
    }

    /// The parameters and then the coordinates of one point: the least without a negative number,
    /// if there is such.
    pub fn small_point(&self) -> Result<Option<Vec<i64>>> {
        let flat = self
            .flatten()?
            .move_dims(Dim::Out, 0, Dim::Param, 0, self.dim(Dim::Param)?)?;
        let mut positive = flat.clone();
        for position in 0..flat.dim(Dim::Out)? {
            positive = positive.at_least(Dim::Out, position, 0)?;
        }
        if positive.is_empty()? {
            flat.any_point()
        } else {
            positive.lexmin()?.any_point()
        }
    }

    /// The coordinates of all its points in order, or `None` if it has more than `limit`. Its
    /// parameters must be fixed.
    pub fn points(&self, limit: usize) -> Result<Option<Vec<Vec<i64>>>> {
        struct Search {
            found: Vec<Point>,
            limit: usize,
        }
        type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
        unsafe extern "C" {
            fn isl_set_foreach_point(set: *mut c_void, visit: Visit, user: *mut c_void) -> c_int;
        }
        unsafe extern "C" fn visit(point: *mut c_void, user: *mut c_void) -> c_int {
            // SAFETY: isl passes on the pointer below, which nothing else uses meanwhile.
            let search = unsafe { &mut *user.cast::<Search>() };
            // SAFETY: isl gives up the point.
            search.found.extend(unsafe { Point::adopt(point) });
            // A negative number stops isl.
            if search.found.len() > search.limit {
                -1
            } else {
                0
            }
        }
        if !self.is_bounded()? {
            return Ok(None);
        }
        let mut search = Search {
            found: Vec::new(),
            limit,
        };
        // SAFETY: the function keeps the set. Stopping early is no error, and any other is left in
        // the context.
        unsafe {
            call::<bool>(|_| {
                isl_set_foreach_point(self.keep(), visit, (&raw mut search).cast()).max(0)
            })?
        };
        if search.found.len() > limit {
            return Ok(None);
        }
        let count = self.dim(Dim::Out)?;
        let mut points = search
            .found
            .iter()
            .map(|point| point.coordinates(count))
            .collect::<Result<Vec<_>>>()?;
        points.sort();
        Ok(Some(points))
    }
}
