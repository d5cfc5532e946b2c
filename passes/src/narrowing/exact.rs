//! The legality of narrowing: the widths in which each op is exact.
//!
//! A result may be computed in fewer bits if no more are demanded, or if its range lets the others
//! be restored. The low bits of a sum or a product need only the low bits of its operands. An op
//! that orders, divides or shifts right needs operands whose ranges fit.

use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::*;
use terrace_dialects::{dsp, math, scf};
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;

use super::{Demand, lane_bits, ops_within};
use crate::analysis::{LocalRanges, yielded_for};

/// The ops that read their operands as signed, each with its twin that reads them as unsigned.
const TWINS: &[[fn() -> OpKind; 2]] = &[
    [ShRSI::kind, ShRUI::kind],
    [MinSI::kind, MinUI::kind],
    [MaxSI::kind, MaxUI::kind],
    [DivSI::kind, DivUI::kind],
    [RemSI::kind, RemUI::kind],
    [SIToFP::kind, UIToFP::kind],
    [dsp::AbsDiffSI::kind, dsp::AbsDiffUI::kind],
];

/// Vector units convert between floats and integers of at least this many bits.
const MIN_CONVERTED_BITS: u32 = 32;

/// One way to compute an op.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub bits: u32,
    /// How the op reads its operands, if that matters and is to be changed.
    pub reading: Option<Signedness>,
    /// How its result is extended to the original width.
    pub extension: Signedness,
}

/// An op that may be narrowed, or one result of an `scf.if`.
pub(super) struct Node {
    pub op: Op,
    pub result: Value,
    /// The integers that it needs at the width that it is computed in.
    pub inputs: SmallVec<[Value; 2]>,
    /// Whether it is a product in a sum, whose factors a dot product can take in 16 bits.
    pub has_short_factors: bool,
    /// From the narrowest to the original.
    pub forms: SmallVec<[Form; 4]>,
    /// A position among the forms.
    pub choice: usize,
}

impl Node {
    pub(super) fn form(&self) -> Form {
        self.forms[self.choice]
    }

    pub(super) fn own_bits(&self) -> u32 {
        self.forms[self.forms.len() - 1].bits
    }

    pub(super) fn is_narrowed(&self) -> bool {
        self.form().bits < self.own_bits()
    }
}

/// The twin of `kind` that reads its operands so, or `kind` itself if it has none.
pub(super) fn twin(kind: OpKind, reading: Signedness) -> OpKind {
    let twins = TWINS
        .iter()
        .find(|twins| twins.iter().any(|it| it() == kind));
    twins.map_or(kind, |twins| twins[usize::from(reading == Unsigned)]())
}

/// What an op needs of its operands to be exact in fewer bits.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    LowBits,
    /// Their whole values, which the op reads in this way.
    Values(Signedness),
}

fn need_of(ir: &Ir, op: Op) -> Option<Need> {
    let kind = ir.kind(op);
    let is = |kinds: &[OpKind]| kinds.contains(&kind);
    if is(&ops![
        AddI,
        SubI,
        MulI,
        AndI,
        OrI,
        XOrI,
        ShLI,
        Select,
        scf::If
    ]) {
        return Some(Need::LowBits);
    }
    if is(&ops![ExtSI, ExtUI]) {
        return (ir.ty(ir.operands(op)[0]) == Type::i1()).then_some(Need::LowBits);
    }
    if is(&ops![DivSI, RemSI, DivUI, RemUI]) && splat_int(ir, ir.operands(op)[1])? <= 1 {
        return None;
    }
    let is_signed = if let Some(compare) = ir.cast::<CmpI>(op) {
        let predicate = compare.predicate(ir);
        predicate.is_signed() || matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
    } else if is(&ops![math::AbsI, math::CountOnes]) {
        is(&ops![math::AbsI])
    } else if twin(kind, Signed) != twin(kind, Unsigned) {
        twin(kind, Signed) == kind
    } else {
        return None;
    };
    Some(Need::Values(if is_signed { Signed } else { Unsigned }))
}

/// The nodes within `scope`, each before its users, and each in its narrowest form.
pub(super) fn nodes_within(ir: &Ir, scope: Op, ranges: &LocalRanges, demand: &Demand) -> Vec<Node> {
    let facts = Facts { ir, ranges, demand };
    let mut nodes = Vec::new();
    for op in ops_within(ir, scope) {
        if let Some(need) = need_of(ir, op) {
            let results = ir.results(op).iter();
            nodes.extend(results.filter_map(|&result| facts.node(op, result, need)));
        }
    }
    nodes
}

struct Facts<'a> {
    ir: &'a Ir,
    ranges: &'a LocalRanges,
    demand: &'a Demand,
}

impl Facts<'_> {
    fn node(&self, op: Op, result: Value, need: Need) -> Option<Node> {
        let ir = self.ir;
        let mut inputs = if ir.is::<scf::If>(op) {
            yielded_for(ir, op, result)
        } else {
            ir.operands(op).into()
        };
        inputs.retain(|input| lane_bits(ir, *input).is_some());
        let own_bits = lane_bits(ir, inputs.first().copied().unwrap_or(result))?;
        let mut node = Node {
            op,
            result,
            has_short_factors: self.has_short_factors(op),
            inputs,
            forms: smallvec![],
            choice: 0,
        };
        for bits in [8, 16, 32].into_iter().filter(|&bits| bits < own_bits) {
            let form = self.form(&node, need, bits);
            node.forms.extend(form);
        }
        // Few vector units have an arithmetic shift of 64 bits.
        let is_long_shift = own_bits == 64 && ir.is::<ShRSI>(op);
        let amount = splat_int(ir, *ir.operands(op).last()?).filter(|_| is_long_shift);
        let needs_no_sign = amount.is_some_and(|it| it <= 64 - i64::from(self.demand.on(result)));
        node.forms.push(Form {
            bits: own_bits,
            reading: needs_no_sign.then_some(Unsigned),
            extension: Signed,
        });
        Some(node)
    }

    fn has_short_factors(&self, op: Op) -> bool {
        let ir = self.ir;
        let is_short = |&factor: &Value| self.ranges.fits(ir, factor, 16, Signed);
        let is_sum = |user| ops![AddI, SubI, ExtSI].contains(&ir.kind(user));
        ir.is::<MulI>(op)
            && ir.operands(op).iter().all(is_short)
            && ir.users(ir.results(op)[0]).all(is_sum)
    }

    fn form(&self, node: &Node, need: Need, bits: u32) -> Option<Form> {
        let ir = self.ir;
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(node.op));
        if is(&ops![SIToFP, UIToFP]) && bits < MIN_CONVERTED_BITS {
            return None;
        }
        let mut inputs = &node.inputs[..];
        let mut shifted_out = None;
        if is(&ops![ShLI, ShRSI, ShRUI]) {
            let amounts = self.ranges.of(ir, inputs[1])?;
            if amounts.least() < 0 || amounts.most() >= bits.into() {
                return None;
            }
            inputs = &inputs[..1];
            shifted_out = Some(amounts.most() as u32);
        }
        let only_low_bits_matter =
            shifted_out.is_some_and(|amount| self.demand.on(node.result) + amount <= bits);
        let reading = match need {
            Need::LowBits => None,
            Need::Values(_) if only_low_bits_matter => Some(Unsigned),
            Need::Values(own) => Some(self.reading(node.op, inputs, own, bits)?),
        };
        Some(Form {
            bits,
            reading,
            extension: self.extension(node.result, bits)?,
        })
    }

    /// How `op` can read `inputs` of so many `bits` and see the same numbers as in its `own` way.
    fn reading(&self, op: Op, inputs: &[Value], own: Signedness, bits: u32) -> Option<Signedness> {
        let ir = self.ir;
        let fit = |bits, signedness| {
            let mut inputs = inputs.iter();
            inputs.all(|&input| self.ranges.fits(ir, input, bits, signedness))
        };
        let as_unsigned = fit(bits, Unsigned) && !ir.is::<math::AbsI>(op);
        let as_signed = fit(bits, Signed) && (own == Signed || as_unsigned);
        // Vector units compare, convert and saturate signed numbers more readily.
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let prefers_signed = is(&ops![CmpI, SIToFP, UIToFP]) || bits > 8 && is(&ops![MinSI, MaxSI]);
        if as_signed && (prefers_signed || !as_unsigned) {
            Some(Signed)
        } else {
            as_unsigned.then_some(Unsigned)
        }
    }

    /// How all that matters of `result` can be restored from so many of its `bits`.
    fn extension(&self, result: Value, bits: u32) -> Option<Signedness> {
        let fits = |&signedness: &Signedness| self.ranges.fits(self.ir, result, bits, signedness);
        let needs_no_more = lane_bits(self.ir, result).is_none() || self.demand.on(result) <= bits;
        let exact = [Unsigned, Signed].into_iter().find(fits);
        exact.or(needs_no_more.then_some(Unsigned))
    }
}
