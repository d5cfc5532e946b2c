//! Building planned loops as `affine` ops.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{self, AppliedMap, Apply, ArrayRef};
use terrace_ir::{
    AffineConstraint, AffineExpr, AffineExprKind, AffineMap, Builder, InsertPoint, IntegerSet, Ir,
    Mapping, Value,
};

use super::plan::Step;
use super::temporaries::Temporaries;
use crate::AffineRegion;
use crate::region::{Body, Web, within_strips};

/// Builds `steps`, with the given memref for each of the region's arrays.
pub(super) fn emit(
    builder: &mut Builder<'_>,
    region: &AffineRegion,
    arrays: &[Value],
    temporaries: &Temporaries,
    steps: &[Step],
) {
    let builder = &mut builder.at(builder.point());
    let params = temporaries.enter_strips(builder, region);
    Emitter {
        region,
        params,
        arrays,
        expanded: temporaries.buffers(),
        counters: Vec::new(),
    }
    .steps(builder, steps);
}

pub(super) fn read_cell(builder: &mut Builder<'_>, cell: Value) -> Value {
    affine::Load::build(builder, cell, &[], AffineMap::identity(0))
}

struct Emitter<'a> {
    region: &'a AffineRegion,
    /// The value of each of its problem's parameters.
    params: Vec<Value>,
    arrays: &'a [Value],
    /// The memref of each of the region's webs.
    expanded: Vec<Value>,
    /// The variables of the new loops around the insertion point.
    counters: Vec<Value>,
}

impl Emitter<'_> {
    fn steps(&mut self, builder: &mut Builder<'_>, steps: &[Step]) {
        for step in steps {
            match step {
                Step::For {
                    lower,
                    upper,
                    step,
                    is_parallel,
                    body,
                } => {
                    let (lower, upper) =
                        (self.applied(builder, lower), self.applied(builder, upper));
                    let (counter, inside) = if *is_parallel {
                        let new = affine::Parallel::create(
                            builder,
                            &[affine::Range {
                                lower,
                                upper,
                                step: *step,
                            }],
                        );
                        (new.counters(builder)[0], new.inside(builder))
                    } else {
                        let new = affine::For::create(builder, &lower, &upper, *step, &[]);
                        (new.counter(builder), new.inside(builder))
                    };
                    self.counters.push(counter);
                    self.steps(&mut builder.at(inside), body);
                    self.counters.pop();
                }
                Step::If {
                    constraints,
                    then,
                    otherwise,
                } => self.branch(builder, constraints, then, otherwise),
                Step::Instance {
                    statement,
                    coordinates,
                } => {
                    let coordinates = &within_strips(&self.region.strips, coordinates);
                    self.instance(builder, &self.region.bodies[*statement], coordinates);
                }
            }
        }
    }

    fn branch(
        &mut self,
        builder: &mut Builder<'_>,
        constraints: &[AffineConstraint],
        then: &[Step],
        otherwise: &[Step],
    ) {
        let sides = self.applied(
            builder,
            &constraints.iter().map(|row| row.expr).collect::<Vec<_>>(),
        );
        let rows = constraints
            .iter()
            .zip(sides.map.results())
            .map(|(&row, &expr)| AffineConstraint { expr, ..row });
        let condition = IntegerSet::new(sides.map.dims(), sides.map.symbols(), rows.collect());
        let new = affine::If::build(builder, &sides.operands, condition, &[]);
        for (holds, steps) in [(true, then), (false, otherwise)] {
            if holds || !steps.is_empty() {
                let end = new.add_branch(builder, IfBranch::taken_if(holds));
                self.steps(&mut builder.at(InsertPoint::Before(end.into())), steps);
            }
        }
    }

    fn instance(&self, builder: &mut Builder<'_>, body: &Body, coordinates: &[AffineExpr]) {
        let builder = &mut builder.at(builder.point());
        let params: Vec<_> = (0..self.params.len()).map(AffineExpr::symbol).collect();
        let mut mapping = Mapping::default();
        builder.set_current_location(body.location);
        if let Some(position) = body.copies_back {
            let web = &self.region.webs[position];
            let from = self.within_box(builder, web, coordinates);
            let value =
                affine::Load::build(builder, self.expanded[position], &from.operands, from.map);
            let to = self.applied(builder, &coordinates[web.loops.len()..]);
            ArrayRef::store(builder, value, self.arrays[web.array], &to);
            return;
        }
        for (&iterator, &coordinate) in body.iterators.iter().zip(coordinates) {
            if body.used_iterators.contains(&iterator) {
                let value = match *coordinate.kind() {
                    AffineExprKind::Dim(depth) => self.counters[depth],
                    _ => Apply::create(builder, &self.applied(builder, &[coordinate])),
                };
                mapping.insert(iterator, value);
            }
        }
        for &(value, cell) in &body.inputs {
            let (array, subscripts) = self.place(builder, body, coordinates, cell, &[]);
            mapping.insert(
                value,
                affine::Load::build(builder, array, &subscripts.operands, subscripts.map),
            );
        }
        for &op in &body.ops {
            let Some(reference) = self.region.scan.references.get(&op) else {
                builder.insert_clone(op, &mut mapping);
                continue;
            };
            let subscripts: Vec<_> = reference
                .subscripts
                .iter()
                .map(|old| old.substitute(coordinates, &params))
                .collect();
            let (array, subscripts) =
                self.place(builder, body, coordinates, reference.array, &subscripts);
            builder.set_current_location(builder.location(op));
            match reference.stored {
                Some(value) => _ = ArrayRef::store(builder, mapping.get(value), array, &subscripts),
                None => {
                    let loaded =
                        affine::Load::build(builder, array, &subscripts.operands, subscripts.map);
                    mapping.insert(builder.results(op)[0], loaded);
                }
            }
        }
        for &(value, cell) in &body.outputs {
            let (array, subscripts) = self.place(builder, body, coordinates, cell, &[]);
            ArrayRef::store(builder, mapping.get(value), array, &subscripts);
        }
    }

    /// The memref and the subscripts at which the instance of `body` at `coordinates` finds a cell of `array`.
    fn place(
        &self,
        ir: &Ir,
        body: &Body,
        coordinates: &[AffineExpr],
        array: usize,
        subscripts: &[AffineExpr],
    ) -> (Value, AppliedMap) {
        let mut webs = body
            .webs
            .iter()
            .map(|&position| (&self.region.webs[position], self.expanded[position]));
        let Some((web, buffer)) = webs.find(|(web, _)| web.array == array) else {
            return (self.arrays[array], self.applied(ir, subscripts));
        };
        let cell: Vec<_> = web
            .loops
            .iter()
            .map(|&depth| coordinates[depth])
            .chain(subscripts.iter().copied())
            .collect();
        (buffer, self.within_box(ir, web, &cell))
    }

    fn within_box(&self, ir: &Ir, web: &Web, cell: &[AffineExpr]) -> AppliedMap {
        let mut offsets = Vec::new();
        for (position, (&subscript, extent)) in cell.iter().zip(&web.extents).enumerate() {
            let first = self
                .region
                .strips
                .get(position)
                .map_or(extent.least, |strip| strip.start);
            offsets.push((subscript - first).simplify());
        }
        self.applied(ir, &offsets)
    }

    fn applied(&self, ir: &Ir, results: &[AffineExpr]) -> AppliedMap {
        applied(ir, &self.counters, &self.params, results)
    }
}

/// `results` over the values that they use. A parameter that counts a loop around the region must be a dimension.
pub(super) fn applied(
    ir: &Ir,
    counters: &[Value],
    params: &[Value],
    results: &[AffineExpr],
) -> AppliedMap {
    let counts_loop = |value: Value| {
        let block = ir
            .defining_block(value)
            .filter(|_| ir.defining_op(value).is_none());
        let owner = block.and_then(|block| ir.block_owner(block));
        owner.is_some_and(|owner| ir.is::<affine::For>(owner) || ir.is::<affine::Parallel>(owner))
    };
    let mut dims = counters.to_vec();
    let mut symbols = Vec::new();
    let mut param_inputs = Vec::new();
    for &param in params {
        if counts_loop(param) {
            param_inputs.push(AffineExpr::dim(dims.len()));
            dims.push(param);
        } else {
            param_inputs.push(AffineExpr::symbol(symbols.len()));
            symbols.push(param);
        }
    }
    let counter_inputs: Vec<_> = (0..counters.len()).map(AffineExpr::dim).collect();
    let results = results
        .iter()
        .map(|result| result.substitute(&counter_inputs, &param_inputs))
        .collect();
    let map = AffineMap::new(dims.len(), symbols.len(), results);
    AppliedMap::concat([&AppliedMap::new(map, &[dims, symbols].concat())])
}
