//! Each transform by itself: it keeps a nest's results, and refuses with the right reason.

use terrace::dialects::affine::If;
use terrace::ir::target::Masking;
use terrace::polyhedral::loops::*;
use terrace::polyhedral::nest::Dependences;
use terrace::polyhedral::{AffineRegion, find_regions};
use terrace::prelude::*;

use crate::kernel::{self, Matrices, nth_loop};

const PRODUCT: &str = "
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n {
        affine.for %k = 0 to min affine_map<()[n] -> (n, 16)>()[%n] {
          %x = affine.load %a[%i, %k] : !matrix
          %y = affine.load %b[%k, %j] : !matrix
          %old = affine.load %c[%i, %j] : !matrix
          %term = arith.muli %x, %y : i64
          %new = arith.addi %old, %term : i64
          affine.store %new, %c[%i, %j] : !matrix
        }
      }
    }";

/// Each element takes the one at `source`, plus something of its own.
fn sweep(source: &str) -> String {
    format!(
        "affine.for %i = 1 to %n {{
          affine.for %j = 1 to %n {{
            %x = affine.load %c[{source}] : !matrix
            %y = affine.load %a[%i, %j] : !matrix
            %sum = arith.addi %x, %y : i64
            affine.store %sum, %c[%i, %j] : !matrix
          }}
        }}"
    )
}

/// A copy of the elements for which `condition` holds, and of a column in any case.
fn conditional_copy(condition: &str) -> String {
    format!(
        "affine.for %i = 0 to %n {{
          affine.for %j = 2 to %n {{
            %x = affine.load %a[%i, %j] : !matrix
            affine.if affine_set<(i, j)[n] : ({condition})>(%i, %j)[%n] {{
              affine.store %x, %c[%i, %j] : !matrix
            }}
            affine.store %x, %c[%j, 0] : !matrix
          }}
        }}"
    )
}

fn parse(nest: &str, matrices: Matrices) -> Ir {
    let mut module = kernel::parse(terrace::registry(), nest, matrices);
    // A condition then has only the operands that it uses.
    let function = kernel::function(&mut module);
    for conditional in function.find_all::<If>() {
        let sides = conditional.applied(function).composed(function);
        conditional.set_applied(function, &sides);
    }
    module
}

/// Checks that `transform` keeps the results of `nest`, and returns the text that it leaves.
fn transformed(nest: &str, transform: impl FnOnce(&mut Ir)) -> String {
    transformed_module(parse(nest, Matrices::Distinct), transform)
}

fn transformed_module(mut module: Ir, transform: impl FnOnce(&mut Ir)) -> String {
    let expected = kernel::results(&module);
    transform(kernel::function(&mut module));
    assert_eq!(kernel::results(&module), expected, "{module}");
    kernel::function(&mut module).to_string()
}

fn refusal<T>(nest: &str, check: impl FnOnce(&Ir) -> Result<T, Refusal>) -> Refusal {
    let mut module = parse(nest, Matrices::Distinct);
    check(kernel::function(&mut module))
        .err()
        .expect("it is refused")
}

fn dependences(ir: &Ir, position: usize) -> Dependences {
    Dependences::of(ir, nth_loop(ir, position)).unwrap()
}

fn conditional(ir: &Ir) -> If {
    ir.find_all::<If>()[0]
}

/// The argument `%n`, plus `offset`.
fn size_plus(ir: &Ir, offset: i64) -> AppliedMap {
    AppliedMap::symbol(ir.args(ir.body().unwrap())[3]).shifted(offset)
}

fn vectorization(ir: &Ir, position: usize) -> Result<Vectorization, Refusal> {
    Vectorization::check(ir, &dependences(ir, position), Masking::None)
}

#[test]
fn an_innermost_loop_gets_lanes_unless_it_reads_what_it_has_just_written() {
    let text = transformed(&sweep("%i, %j + 1"), |ir| {
        let width = Interleaving {
            copies: 2,
            lanes: 2,
        };
        vectorization(ir, 1).unwrap().apply(ir, width).unwrap();
    });
    assert_eq!(text.matches("affine.vector_store").count(), 2);
    assert_eq!(
        refusal(&sweep("%i, %j - 1"), |ir| vectorization(ir, 1)),
        Refusal::Dependence
    );
}

#[test]
fn an_outer_loop_gets_lanes_if_it_is_parallel() {
    let text = transformed(PRODUCT, |ir| {
        let width = Interleaving {
            copies: 1,
            lanes: 4,
        };
        vectorization(ir, 1).unwrap().apply(ir, width).unwrap();
    });
    assert!(text.contains("vector<4xi64>"));
    assert_eq!(
        refusal(&sweep("%i - 1, %j"), |ir| vectorization(ir, 0)),
        Refusal::Dependence
    );
}

#[test]
fn a_loop_with_a_longer_step_gets_no_lanes() {
    let nest = sweep("%i, %j").replace("%j = 1 to %n", "%j = 1 to %n step 2");
    assert_eq!(refusal(&nest, |ir| vectorization(ir, 1)), Refusal::Step);
}

#[test]
fn rows_are_jammed_unless_one_needs_a_later_column_of_the_last() {
    let check = |ir: &Ir| UnrollAndJam::check(ir, &dependences(ir, 0));
    let text = transformed(&sweep("%i - 1, %j - 1"), |ir| {
        check(ir).unwrap().apply(ir, 3).unwrap();
    });
    assert!(text.contains("step 3"));
    assert_eq!(
        refusal(&sweep("%i - 1, %j + 1"), check),
        Refusal::Dependence
    );

    let triangle = sweep("%i, %j").replace("%j = 1 to %n", "%j = 1 to affine_map<(i) -> (i)>(%i)");
    assert_eq!(refusal(&triangle, check), Refusal::Divergence);
}

#[test]
fn an_invariant_row_is_packed_unless_the_nest_writes_it() {
    let check = |ir: &Ir| Packing::check(ir, &dependences(ir, 1));
    let text = transformed(PRODUCT, |ir| check(ir).unwrap().apply(ir).unwrap());
    assert!(text.contains("memref.alloca_scope"));

    let in_place = PRODUCT.replace("%a[%i, %k]", "%c[%i, %k]");
    assert_eq!(refusal(&in_place, check), Refusal::NothingToDo);
    let unbounded = PRODUCT.replace("(n, 16)", "(n)");
    assert_eq!(refusal(&unbounded, check), Refusal::UnknownTrips);
    let huge = PRODUCT.replace("(n, 16)", "(n, 1000000)");
    assert_eq!(refusal(&huge, check), Refusal::Memory);
}

#[test]
fn a_large_packing_buffer_comes_from_the_heap() {
    let text = transformed(&PRODUCT.replace("(n, 16)", "(n, 1000)"), |ir| {
        let packing = Packing::check(ir, &dependences(ir, 1)).unwrap();
        packing.apply(ir).unwrap();
    });
    assert!(text.contains("memref.dealloc"));
}

fn product_tile(innermost: usize, lanes_from: usize, packed: &[usize]) -> TileShape {
    let mut copies = vec![2; 3];
    copies[innermost] = 1;
    TileShape {
        innermost,
        copies,
        lanes: Some(Lanes {
            level: lanes_from,
            count: 2,
        }),
        packed: packed.to_vec(),
    }
}

fn register_tiling(ir: &Ir, shape: TileShape) -> Result<RegisterTiling, Refusal> {
    RegisterTiling::check(
        ir,
        &PermutableBand::check(ir, nth_loop(ir, 2), 3)?,
        shape,
        &[],
    )
}

#[test]
fn a_product_takes_any_legal_register_tile() {
    for shape in [
        product_tile(2, 1, &[1]),
        product_tile(2, 0, &[]),
        product_tile(1, 1, &[]),
    ] {
        let text = transformed(PRODUCT, |ir| {
            let tiling = register_tiling(ir, shape).unwrap();
            tiling.apply(ir, Masking::None).unwrap();
        });
        assert!(text.contains("vector<2xi64>"));
    }
}

#[test]
fn a_register_tile_that_does_not_fit_is_refused() {
    let refused = |shape: TileShape| refusal(PRODUCT, |ir| register_tiling(ir, shape));
    assert_eq!(refused(product_tile(1, 2, &[])), Refusal::Dependence);
    assert_eq!(refused(product_tile(2, 1, &[0])), Refusal::UnknownTrips);
    assert_eq!(refused(product_tile(2, 3, &[])), Refusal::Shape);
    let unrolled_sum = TileShape {
        copies: vec![2; 3],
        ..product_tile(2, 1, &[])
    };
    assert_eq!(refused(unrolled_sum), Refusal::CarriedValue);

    let band = |ir: &Ir| PermutableBand::check(ir, nth_loop(ir, 1), 2);
    assert_eq!(refusal(&sweep("%i - 1, %j + 1"), band), Refusal::Dependence);
}

#[test]
fn an_invariant_element_and_a_recurrence_are_promoted() {
    let promote = |ir: &mut Ir, position: usize| {
        let promotion = ScalarPromotion::check(ir, &dependences(ir, position)).unwrap();
        promotion.apply(ir).unwrap();
    };
    assert!(transformed(PRODUCT, |ir| promote(ir, 2)).contains("iter_args"));
    assert!(transformed(&sweep("%i, %j - 1"), |ir| promote(ir, 1)).contains("iter_args"));

    // The loop passes over the element that it would keep.
    let check = |ir: &Ir| ScalarPromotion::check(ir, &dependences(ir, 1));
    assert_eq!(refusal(&sweep("%i, 5"), check), Refusal::NothingToDo);
}

#[test]
fn a_loop_is_versioned_on_what_is_known_before_it() {
    let text = transformed(&sweep("%i, %j - 1"), |ir| {
        let versioning = Versioning::check(ir, nth_loop(ir, 0), &[size_plus(ir, -8)]).unwrap();
        versioning.apply(ir);
    });
    assert_eq!(text.matches("affine.for").count(), 4);

    let on_own_counter = |ir: &Ir| {
        let outer = nth_loop(ir, 0);
        Versioning::check(ir, outer, &[AppliedMap::identity(&[outer.counter(ir)])])
    };
    assert_eq!(refusal(PRODUCT, on_own_counter), Refusal::NotInvariant);
}

#[test]
fn a_test_for_overlap_frees_a_loop_for_lanes() {
    let nest = sweep("%i, %j").replace("%a[%i, %j]", "%a[%i, %j - 1]");
    let text = transformed_module(parse(&nest, Matrices::MayOverlap), |ir| {
        assert_eq!(vectorization(ir, 1).err(), Some(Refusal::Dependence));
        OverlapVersioning::check(ir, nth_loop(ir, 0))
            .unwrap()
            .apply(ir);
        let width = Interleaving {
            copies: 1,
            lanes: 4,
        };
        vectorization(ir, 1).unwrap().apply(ir, width).unwrap();
    });
    assert!(text.contains("memref.distinct_objects"));

    let check = |ir: &Ir| OverlapVersioning::check(ir, nth_loop(ir, 0));
    assert_eq!(refusal(&nest, check), Refusal::NothingToDo);
}

#[test]
fn runs_that_take_no_branch_get_a_version_without_it() {
    let check = |ir: &Ir| BranchFreeVersioning::check(ir, nth_loop(ir, 1), &[conditional(ir)]);
    transformed(&conditional_copy("i - j == 0"), |ir| {
        let fast = nth_loop(ir, 1);
        check(ir).unwrap().apply(ir).unwrap();
        assert!(!ir.descendants(fast).any(|op| ir.is::<If>(op)));
    });
    assert_eq!(
        refusal(&conditional_copy("j mod 3 == 0"), check),
        Refusal::NotLinear
    );
}

#[test]
fn a_condition_leaves_the_loops_in_which_it_is_invariant() {
    let nest = conditional_copy("i mod 3 == 0");
    transformed(&nest, |ir| {
        let unswitching = Unswitching::check(ir, conditional(ir), nth_loop(ir, 1)).unwrap();
        let test = unswitching.apply(ir).unwrap();
        assert_eq!(ir.find_all::<If>(), [test]);
    });
    let too_far = |ir: &Ir| Unswitching::check(ir, conditional(ir), nth_loop(ir, 0));
    assert_eq!(refusal(&nest, too_far), Refusal::NotInvariant);
}

#[test]
fn a_loop_is_split_at_a_point_within_or_beyond_its_bounds() {
    for offset in [-20, -5, 20] {
        let text = transformed(&sweep("%i, %j - 1"), |ir| {
            let split = IndexSetSplit::check(ir, nth_loop(ir, 1), &size_plus(ir, offset));
            split.unwrap().isolate(ir);
        });
        assert_eq!(text.matches("affine.for").count(), 4);
    }
}

#[test]
fn a_loop_is_split_where_its_condition_changes() {
    let check = |ir: &Ir| ConditionSplit::check(ir, conditional(ir));
    for condition in ["2 * j - i >= 0", "n - 3 * j >= 0"] {
        let text = transformed(&conditional_copy(condition), |ir| {
            check(ir).unwrap().apply(ir).unwrap();
        });
        assert!(!text.contains("affine.if"));
    }
    assert_eq!(
        refusal(&conditional_copy("j mod 3 == 0"), check),
        Refusal::NotLinear
    );
}

#[test]
fn a_loop_is_split_at_each_constraint_in_turn() {
    let split = |ir: &mut Ir| {
        let legal = ConditionSplit::check(ir, conditional(ir)).unwrap();
        legal.apply(ir).unwrap();
    };
    for condition in ["i - j == 0", "2 * j - n == 0", "j - 1 >= 0, n - j - 2 >= 0"] {
        let text = transformed(&conditional_copy(condition), |ir| {
            split(ir);
            split(ir);
        });
        assert!(!text.contains("affine.if"));
    }
}

#[test]
fn a_loop_is_unrolled_whole_or_in_part() {
    let nest = sweep("%i, %j - 1");
    let text = transformed(&nest, |ir| {
        PartialUnroll::check(ir, nth_loop(ir, 1), 3)
            .unwrap()
            .apply(ir);
    });
    assert_eq!(text.matches("affine.store").count(), 4);

    let check = |ir: &Ir| FullUnroll::check(ir, nth_loop(ir, 1));
    let short = nest.replace("%j = 1 to %n", "%j = 1 to 6");
    let text = transformed(&short, |ir| check(ir).unwrap().apply(ir).unwrap());
    assert_eq!(text.matches("affine.store").count(), 5);
    assert_eq!(refusal(&nest, check), Refusal::UnknownTrips);
}

#[test]
fn a_running_sum_is_expanded() {
    let nest = "
        %zero = arith.constant 0 : i64
        affine.for %i = 0 to %n {
          affine.for %j = 0 to %n {
            %sum = affine.for %k = 0 to %n iter_args(%so_far = %zero) -> i64 {
              %x = affine.load %a[%i, %k] : !matrix
              %next = arith.addi %so_far, %x : i64
              affine.yield %next : i64
            }
            affine.store %sum, %c[%i, %j] : !matrix
          }
        }";
    let check = |ir: &Ir| Expansion::check(ir, &AffineRegion::new(ir, &find_regions(ir).runs[0])?);
    let text = transformed(nest, |ir| {
        let expansion = check(ir).unwrap();
        assert_eq!(expansion.temporaries(), 1);
        expansion.apply(ir).unwrap();
    });
    assert!(text.contains("memref<?x?xi64>"));
    assert_eq!(refusal(PRODUCT, check), Refusal::NothingToDo);
}
