//! Each op of `dsp` at edge values, and the other integer ops that vectors take in several steps.

use crate::every_op::{TestFunction, alike, any, check};
use crate::{LANES, shaped};

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const BINARY: &str = "dsp.addsi_sat dsp.addui_sat dsp.subsi_sat dsp.subui_sat dsp.avgsi_floor dsp.avgui_floor \
                      dsp.avgsi_ceil dsp.avgui_ceil dsp.absdiffsi dsp.absdiffui dsp.mulsi_high dsp.mului_high \
                      dsp.mul_fixed dsp.rotl dsp.dot2 dsp.dot2_sat dsp.dot4 dsp.sad8";
const SHIFTS: &str = "arith.shli arith.shrsi arith.shrui";

#[test]
fn dsp_ops() {
    check(&INTEGERS, &[None, Some(LANES)], any, |function| {
        function.add_all(BINARY, "%a, %b", function.element);
        function.add_all("dsp.bswap", "%a", function.element);
    });
}

#[test]
fn lanes_with_constants() {
    check(&INTEGERS, &[Some(5)], alike, |function| {
        let is_divisor = |edge: &terrace::prelude::Datum| edge.int().unwrap().signed() > 1;
        for constant in function.constants(is_divisor) {
            let names = "dsp.rotl arith.divsi arith.divui arith.remsi arith.remui";
            function.add_all(names, &format!("%a, {constant}"), function.element);
        }
    });
}

#[test]
fn lanes_with_narrow_or_uniform_operands() {
    check(&INTEGERS, &[Some(8)], any, |function| {
        let element = function.element;
        let ty = function.ty();
        let first = function.next_result();
        function.body += &format!("  %first = vector.extract %b[0] : {element} from {ty}\n");
        let broadcast = format!("vector.broadcast %first : {element} to {ty}");
        function.add(&broadcast, &[element]);
        function.add_all(SHIFTS, &format!("%a, {first}"), element);

        let half = function.splat(&(crate::edges::width(element) / 2).to_string());
        function.body += &format!("  %half = arith.constant {half} : {ty}\n");
        let mut factors = vec!["%a".to_owned()];
        for (shift, operand) in [
            ("shrsi", "%a"),
            ("shrsi", "%b"),
            ("shrui", "%a"),
            ("shrui", "%b"),
        ] {
            factors.push(function.next_result());
            function.add_all(
                &format!("arith.{shift}"),
                &format!("{operand}, %half"),
                element,
            );
        }
        for (position, lhs) in factors.iter().enumerate() {
            for rhs in &factors[position..] {
                function.add_all("arith.muli", &format!("{lhs}, {rhs}"), element);
            }
        }
    });
}

/// Casts `%a` to lanes of `element`, changes those, and casts them back.
fn add_round_trip(function: &mut TestFunction, element: &str) {
    let ty = function.ty();
    let bits = function.lanes.unwrap() * crate::edges::width(function.element) as usize;
    let other = shaped(element, Some(bits / crate::edges::width(element) as usize));
    let change = if element == "f32" {
        format!("math.absf %{element} : {other}")
    } else {
        format!("arith.muli %{element}, %{element} : {other}")
    };
    function.body += &format!(
        "  %{element} = vector.bitcast %a : {ty} to {other}\n  %new_{element} = {change}\n"
    );
    let back = format!("vector.bitcast %new_{element} : {other} to {ty}");
    function.add(&back, &[function.element]);
}

#[test]
fn casts_between_lanes() {
    check(&INTEGERS, &[Some(24)], alike, |function| {
        for element in INTEGERS.into_iter().chain(["f32"]) {
            add_round_trip(function, element);
        }
    });
}
