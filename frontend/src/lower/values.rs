//! Expressions as ops of `arith` and `math`.

use terrace_dialects::arith::{self, *};
use terrace_dialects::func;
use terrace_ir::prelude::*;

use super::{Lowering, Step};
use crate::libm::Function;
use crate::tree::{Expr, ExprKind, Operator, Place, Relation};
use crate::types::Scalar;

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Step<Value> {
        let location = (self.locate)(expr.at);
        let outer = std::mem::replace(&mut self.location, location);
        let value = with_stack(|| self.evaluate(expr));
        self.location = outer;
        value
    }

    fn evaluate(&mut self, expr: &Expr) -> Step<Value> {
        let ty = expr.ty.ir();
        Ok(match &expr.kind {
            &ExprKind::Int(value) => arith::int(
                &mut self.builder(),
                Scalar::Signed(expr.ty.bits()).wrap(value) as i64,
                ty,
            ),
            &ExprKind::Float(value) => arith::float(&mut self.builder(), value, ty),
            ExprKind::Read(place) => self.read(place, expr)?,
            ExprKind::Convert(inner) if expr.ty != Scalar::Bool => {
                let value = self.value(inner)?;
                let converted = convert(&mut self.builder(), value, inner.ty, expr.ty);
                if converted == value {
                    value
                } else {
                    self.apply_float_rules(converted)
                }
            }
            ExprKind::Convert(inner) => self.truth_as(inner, ty)?,
            ExprKind::Compare(..) | ExprKind::Not(_) | ExprKind::Both(_) | ExprKind::Either(_) => {
                self.truth_as(expr, ty)?
            }
            ExprKind::Negate(inner) => {
                let value = self.value(inner)?;
                NegF::build(&mut self.builder(), value)
            }
            ExprKind::Binary(operator, sides) => self.binary(*operator, sides, expr.ty)?,
            ExprKind::Choose(parts) => {
                let arm = |this: &mut Self, holds| {
                    Ok(vec![this.value(&parts[if holds { 1 } else { 2 }])?])
                };
                self.choice(&parts[0], [Some(&parts[1]), Some(&parts[2])], ty, &arm)?
            }
            ExprKind::Comma(parts) => self.value(&parts[0]).and_then(|_| self.value(&parts[1]))?,
            ExprKind::Assign {
                place,
                value,
                gives_old,
            } => self.assign(place, value, *gives_old, expr)?,
            ExprKind::Call(function, arguments) => self.call(function, arguments)?,
        })
    }

    fn binary(&mut self, operator: Operator, sides: &[Expr; 2], ty: Scalar) -> Step<Value> {
        let left = self.value(&sides[0])?;
        let right = self.value(&sides[1])?;
        let result = arithmetic(operator, ty)(&mut self.builder(), left, right);
        if ty.is_float() && matches!(operator, Operator::Add | Operator::Sub) {
            let is_product = |(side, _): &(&Expr, Value)| {
                matches!(side.kind, ExprKind::Binary(Operator::Mul, _))
            };
            self.contract(
                result,
                sides
                    .iter()
                    .zip([left, right])
                    .filter(is_product)
                    .map(|(_, value)| value),
            );
        }
        Ok(self.apply_float_rules(result))
    }

    fn read(&mut self, place: &Place, expr: &Expr) -> Step<Value> {
        if let Some(&known) = self.scope.known.get(&place.variable) {
            let index = self.index(known);
            return Ok(IndexCast::build(&mut self.builder(), index, expr.ty.ir()));
        }
        match self.values.get(&place.variable) {
            Some(&value) => Ok(value),
            None => self
                .element(place, expr.at)
                .map(|element| self.load(&element)),
        }
    }

    fn assign(
        &mut self,
        place: &Place,
        source: &Expr,
        gives_old: bool,
        whole: &Expr,
    ) -> Step<Value> {
        // An affine value is remembered for later subscripts, unless that alone would need a test.
        let may_be_known = place.subscripts.is_empty()
            && self.scope.predicate.is_none()
            && !self.is_in_place(place.variable);
        let known = self.probe(|this| {
            let before = this.found.requirements.clone();
            may_be_known
                .then(|| this.affine(source))?
                .filter(|_| this.found.requirements == before)
        });
        let value = self.value(source)?;
        let element = self.element(place, whole.at)?;
        let old = (gives_old || self.scope.predicate.is_some()).then(|| self.load(&element));
        let stored = match self.scope.predicate.zip(old) {
            Some((predicate, old)) => Select::build(&mut self.builder(), predicate, value, old),
            None => value,
        };
        self.store(stored, &element);
        self.scope.known.remove(&place.variable);
        self.scope
            .known
            .extend(known.map(|known| (place.variable, known)));
        Ok(old.filter(|_| gives_old).unwrap_or(value))
    }

    fn call(&mut self, function: &Function, arguments: &[Expr]) -> Step<Value> {
        let values = arguments
            .iter()
            .map(|argument| self.value(argument))
            .collect::<Step<Vec<_>>>()?;
        let result = function.result.ir();
        if let Some(kind) = function
            .op
            .as_deref()
            .and_then(|name| self.ir.context().registry().op(name))
        {
            let mut state = OpState::new(kind, self.location);
            values
                .iter()
                .for_each(|&value| state.add_operands(&[value]));
            state.result_types.push(result);
            let op = self.builder().insert(state);
            if !self.folds_an_error(op) {
                return Ok(self.apply_float_rules(self.ir.results(op)[0]));
            }
            self.ir.erase_op(op).expect("its result has no use yet");
        }
        self.found
            .callees
            .insert(function.name.clone(), function.clone());
        let call = func::Call::build(
            &mut self.builder(),
            Name::new(&function.name).into(),
            &values,
            &[result],
        );
        Ok(self.ir.results(call)[0])
    }

    pub(super) fn value_as_index(&mut self, expr: &Expr) -> Step<Value> {
        let value = self.value(expr)?;
        let cast = if expr.ty.is_signed() {
            IndexCast::build
        } else {
            IndexCastUI::build
        };
        Ok(cast(&mut self.builder(), value, Type::index()))
    }

    fn truth_as(&mut self, expr: &Expr, ty: Type) -> Step<Value> {
        let holds = self.truth(expr)?;
        Ok(ExtUI::build(&mut self.builder(), holds, ty))
    }

    /// The `i1` that says whether `expr` is not zero.
    pub(super) fn truth(&mut self, expr: &Expr) -> Step<Value> {
        with_stack(|| match &expr.kind {
            ExprKind::Compare(relation, sides) => {
                let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
                let holds = compare(&mut self.builder(), *relation, sides[0].ty, left, right);
                Ok(self.apply_float_rules(holds))
            }
            ExprKind::Not(inner) => {
                let (holds, builder) = (self.truth(inner)?, &mut self.builder());
                let flip = arith::int(builder, -1, Type::i1());
                Ok(XOrI::build(builder, holds, flip))
            }
            ExprKind::Both(sides) | ExprKind::Either(sides) => {
                let goes_on_if = matches!(expr.kind, ExprKind::Both(_));
                let arm = |this: &mut Self, holds: bool| match holds == goes_on_if {
                    true => Ok(vec![this.truth(&sides[1])?]),
                    false => Ok(vec![arith::int(
                        &mut this.builder(),
                        -i64::from(holds),
                        Type::i1(),
                    )]),
                };
                let optional = if goes_on_if {
                    [Some(&sides[1]), None]
                } else {
                    [None, Some(&sides[1])]
                };
                self.choice(&sides[0], optional, Type::i1(), &arm)
            }
            _ => {
                let (value, zero) = (
                    self.value(expr)?,
                    self.value(&Expr::int(0, expr.ty, expr.at))?,
                );
                let holds = compare(&mut self.builder(), Relation::Ne, expr.ty, value, zero);
                Ok(self.apply_float_rules(holds))
            }
        })
    }
}

fn arithmetic(operator: Operator, ty: Scalar) -> fn(&mut Builder<'_>, Value, Value) -> Value {
    match (operator, ty) {
        (Operator::Add, Scalar::Float(_)) => AddF::build,
        (Operator::Sub, Scalar::Float(_)) => SubF::build,
        (Operator::Mul, Scalar::Float(_)) => MulF::build,
        (Operator::Div, Scalar::Float(_)) => DivF::build,
        (Operator::Add, _) => AddI::build,
        (Operator::Sub, _) => SubI::build,
        (Operator::Mul, _) => MulI::build,
        (Operator::Div, Scalar::Signed(_)) => DivSI::build,
        (Operator::Div, _) => DivUI::build,
        (Operator::Rem, Scalar::Signed(_)) => RemSI::build,
        (Operator::Rem, _) => RemUI::build,
        (Operator::Shl, _) => ShLI::build,
        (Operator::Shr, Scalar::Signed(_)) => ShRSI::build,
        (Operator::Shr, _) => ShRUI::build,
        (Operator::And, _) => AndI::build,
        (Operator::Or, _) => OrI::build,
        (Operator::Xor, _) => XOrI::build,
    }
}

fn compare(
    builder: &mut Builder<'_>,
    relation: Relation,
    ty: Scalar,
    left: Value,
    right: Value,
) -> Value {
    use {FloatPredicate as F, IntPredicate as I};
    let (float, signed, unsigned) = match relation {
        Relation::Lt => (F::Olt, I::Slt, I::Ult),
        Relation::Le => (F::Ole, I::Sle, I::Ule),
        Relation::Gt => (F::Ogt, I::Sgt, I::Ugt),
        Relation::Ge => (F::Oge, I::Sge, I::Uge),
        Relation::Eq => (F::Oeq, I::Eq, I::Eq),
        Relation::Ne => (F::Une, I::Ne, I::Ne),
    };
    match ty {
        Scalar::Float(_) => CmpF::build(builder, float, left, right),
        _ => CmpI::build(
            builder,
            if ty.is_signed() { signed } else { unsigned },
            left,
            right,
        ),
    }
}

fn convert(builder: &mut Builder<'_>, value: Value, from: Scalar, to: Scalar) -> Value {
    let cast: fn(&mut Builder<'_>, Value, Type) -> Value = match (from, to) {
        _ if from.ir() == to.ir() => return value,
        (Scalar::Float(32), Scalar::Float(_)) => ExtF::build,
        (Scalar::Float(_), Scalar::Float(_)) => TruncF::build,
        (Scalar::Float(_), Scalar::Signed(_)) => FPToSI::build,
        (Scalar::Float(_), _) => FPToUI::build,
        (Scalar::Signed(_), Scalar::Float(_)) => SIToFP::build,
        (_, Scalar::Float(_)) => UIToFP::build,
        _ if to.bits() < from.bits() => TruncI::build,
        (Scalar::Signed(_), _) => ExtSI::build,
        _ => ExtUI::build,
    };
    cast(builder, value, to.ir())
}
