//! Ops that run one of their regions once.

use terrace_ir::prelude::*;

use super::Yield;
use crate::IfBranch;
use crate::structured::{self, conditional};

fn run_once(frame: &mut Frame<'_, '_>, region: Region) -> Result<Flow> {
    let results = frame.run_region(region, &[])?;
    frame.finish(results)
}

/// Runs one of two regions. Without results, the second may be left out.
#[op("scf.if", is(SingleBlock, RecursiveEffects), terminator = Yield)]
pub struct If {
    condition: Operand<I1>,
    results: Vec<Def>,
    then_region: Region,
    else_region: Region,
}

conditional!(If);

impl RegionBranch for If {
    fn region_choice(&self, ir: &Ir) -> RegionChoice {
        RegionChoice::Flag(self.condition(ir))
    }
}

impl Verify for If {
    fn verify(&self, ir: &Ir) -> Result {
        structured::verify_branches::<Yield>(ir, (*self).into())
    }
}

impl Interpret for If {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let holds = !frame.int(self.condition(frame.ir()))?.is_zero();
        run_once(frame, self.branch(frame.ir(), IfBranch::taken_if(holds)))
    }
}

/// With a constant condition, it is the branch taken.
impl Canonicalize for If {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let Some(condition) = builder.constant_int(self.condition(builder)) else {
            return Ok(false);
        };
        structured::replace_by_region(
            builder,
            (*self).into(),
            self.branch(builder, IfBranch::taken_if(condition != 0)),
            &[],
        )
    }
}

impl Syntax for If {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        state.add_operands(&[parser.value(Type::i1())?]);
        structured::parse_branches(parser, state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        printer.values(" ", "", &[self.condition(printer.ir())]);
        structured::print_branches(printer, self.into(), &[]);
    }
}

/// Runs the region of the case that equals an index, or the default.
#[op("scf.index_switch", is(SingleBlock, RecursiveEffects), terminator = Yield)]
pub struct IndexSwitch {
    index: Operand<Index>,
    results: Vec<Def>,
    /// The value of each case.
    cases: Box<[i64]>,
    default_region: Region,
    case_regions: Vec<Region>,
}

impl IndexSwitch {
    fn region_for(self, ir: &Ir, index: i64) -> Region {
        let case = self.cases(ir).iter().position(|&case| case == index);
        case.map_or(self.default_region(ir), |case| self.case_regions(ir)[case])
    }
}

impl RegionBranch for IndexSwitch {
    fn region_choice(&self, ir: &Ir) -> RegionChoice {
        let regions = self.case_regions(ir).iter().copied();
        RegionChoice::Case {
            index: self.index(ir),
            cases: self.cases(ir).into_iter().zip(regions).collect(),
        }
    }
}

impl Verify for IndexSwitch {
    fn verify(&self, ir: &Ir) -> Result {
        let mut cases = self.cases(ir);
        let regions = self.case_regions(ir).len();
        ensure!(
            ir,
            *self,
            cases.len() == regions,
            "has {regions} cases, but {} values",
            cases.len()
        );
        cases.sort_unstable();
        if let Some(pair) = cases.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(ir.error(*self, format_args!("has the case {} twice", pair[0])));
        }
        let results = ir.types(self.results(ir));
        for &region in ir.regions(*self) {
            structured::verify_args(ir, *self, region, "each case", &[])?;
            structured::verify_yields::<Yield>(ir, region, &results)?;
        }
        Ok(())
    }
}

impl Interpret for IndexSwitch {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let index = frame.int(self.index(frame.ir()))?.signed();
        run_once(frame, self.region_for(frame.ir(), index))
    }
}

/// With a constant index, it is the case taken.
impl Canonicalize for IndexSwitch {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let Some(index) = builder.constant_int(self.index(builder)) else {
            return Ok(false);
        };
        structured::replace_by_region(
            builder,
            (*self).into(),
            self.region_for(builder, index),
            &[],
        )
    }
}

impl Syntax for IndexSwitch {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        state.add_operands(&[parser.value(Type::index())?]);
        parser.attr_dict(state)?;
        if parser.eat("->") {
            state.result_types.extend(parser.separated(Parser::ty)?);
        }
        let mut cases = Vec::<i64>::new();
        while parser.eat("case") {
            cases.push(parser.integer()?);
            parser.region(state, &[])?;
        }
        state.add_attr("cases", cases.into_boxed_slice());
        parser.expect("default")?;
        parser.region(state, &[])?;
        state.regions.rotate_right(1);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.index(ir)]);
        printer.attr_dict(self, &["cases"]);
        if let results @ [_, ..] = self.results(ir) {
            printer.op_list(" -> ", "", [results], OpPrinter::types_of);
        }
        for (case, &region) in self.cases(ir).iter().zip(self.case_regions(ir)) {
            printer.newline();
            write!(printer, "case {case} ");
            printer.region_with_terminator(region);
        }
        printer.newline();
        printer.op_list("default ", "", [self.default_region(ir)], OpPrinter::region);
    }
}

/// Runs its region, which may have many blocks, once.
#[op("scf.execute_region", is(RecursiveEffects))]
pub struct ExecuteRegion {
    results: Vec<Def>,
    /// Keeps the region from being merged into its surroundings.
    no_inline: Option<Flag>,
    body: Region,
}

impl RegionBranch for ExecuteRegion {
    fn region_choice(&self, _: &Ir) -> RegionChoice {
        RegionChoice::Always
    }
}

impl Verify for ExecuteRegion {
    fn verify(&self, ir: &Ir) -> Result {
        structured::verify_args(ir, *self, self.body(ir), "its region", &[])?;
        structured::verify_yields::<Yield>(ir, self.body(ir), &ir.types(self.results(ir)))
    }
}

impl Interpret for ExecuteRegion {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        run_once(frame, self.body(frame.ir()))
    }
}

/// With one block, it is that block's contents.
impl Canonicalize for ExecuteRegion {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let body = self.body(builder);
        if self.no_inline(builder).is_some() || builder.blocks(body).nth(1).is_some() {
            return Ok(false);
        }
        structured::replace_by_region(builder, (*self).into(), body, &[])
    }
}

impl Syntax for ExecuteRegion {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        structured::parse_result_types(parser, state)?;
        if parser.eat("no_inline") {
            state.add_attr("no_inline", Flag);
        }
        parser.region(state, &[])?;
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        structured::print_result_types(printer, self);
        printer.text(if self.no_inline(ir).is_some() {
            " no_inline "
        } else {
            " "
        });
        printer.region(self.body(ir));
        printer.attr_dict(self, &["no_inline"]);
    }
}
