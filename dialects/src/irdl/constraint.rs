//! Constraints. Each is also a variable: wherever one is used within an op or type, it matches the
//! same thing.

use terrace_ir::prelude::*;

/// The type of a constraint on a type or attribute.
#[dialect_type("irdl.attribute")]
pub(super) struct AttributeHandle;

/// The type of a constraint on a region.
#[dialect_type("irdl.region")]
pub(super) struct RegionHandle;

/// Matches one type or attribute.
#[op("irdl.is", format = "$expected attr-dict")]
pub(super) struct Is {
    expected: Attr,
    output: Def<AttributeHandle>,
}

/// Matches anything.
#[op("irdl.any", format = "attr-dict")]
pub(super) struct Any {
    output: Def<AttributeHandle>,
}

/// Matches what one of its constraints matches.
#[op("irdl.any_of", format = "`(` $args `)` attr-dict")]
pub(super) struct AnyOf {
    args: Vec<Operand<AttributeHandle>>,
    output: Def<AttributeHandle>,
}

/// Matches what all of its constraints match.
#[op("irdl.all_of", format = "`(` $args `)` attr-dict")]
pub(super) struct AllOf {
    args: Vec<Operand<AttributeHandle>>,
    output: Def<AttributeHandle>,
}

/// Matches a kind of type or attribute with any parameters: `@my::@pair`, or by name `"!builtin.integer"`.
#[op("irdl.base")]
pub(super) struct Base {
    base_ref: Option<SymbolRef>,
    base_name: Option<Name>,
    output: Def<AttributeHandle>,
}

impl Verify for Base {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            self.base_ref(ir).is_some() != self.base_name(ir).is_some(),
            "needs a symbol or a name"
        );
        let has_sigil = self
            .base_name(ir)
            .is_none_or(|name| name.starts_with(['!', '#']));
        ensure!(
            ir,
            *self,
            has_sigil,
            "needs a name that starts with '!' or '#'"
        );
        Ok(())
    }
}

impl Syntax for Base {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if parser.at("@") {
            state.add_attr("base_ref", parser.symbol_ref()?);
        } else {
            state.add_attr("base_name", parser.string()?);
        }
        state.result_types.push(AttributeHandle.into());
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        const FIELDS: [&str; 2] = ["base_ref", "base_name"];
        let ir = printer.ir();
        printer.list(
            " ",
            "",
            FIELDS.iter().filter_map(|field| ir.attr(self, field)),
            Writer::attr,
        );
        printer.attr_dict(self, &FIELDS);
    }
}

/// Matches a type or attribute defined in IRDL whose parameters match its constraints.
#[op("irdl.parametric", format = "$base_type `<` $args `>` attr-dict")]
pub(super) struct WithParameters {
    base_type: SymbolRef,
    args: Vec<Operand<AttributeHandle>>,
    output: Def<AttributeHandle>,
}

/// Matches a region: `irdl.region(%argument) with size 1`. Both parts are optional.
#[op("irdl.region")]
pub(super) struct RegionOf {
    arguments: Vec<Operand<AttributeHandle>>,
    #[name = "constrainedArguments"]
    constrains_arguments: Option<Flag>,
    #[name = "numberOfBlocks"]
    blocks: Option<i32>,
    output: Def<RegionHandle>,
}

impl Verify for RegionOf {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            self.blocks(ir).is_none_or(|blocks| blocks > 0),
            "needs a positive size"
        );
        let is_declared = self.arguments(ir).is_empty() || self.constrains_arguments(ir).is_some();
        ensure!(
            ir,
            *self,
            is_declared,
            "has arguments, so it needs 'constrainedArguments'"
        );
        Ok(())
    }
}

impl Syntax for RegionOf {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if parser.at("(") {
            state.add_operands(
                &parser.op_list("(", ")", |parser| parser.value(AttributeHandle.into()))?,
            );
            state.add_attr("constrainedArguments", Flag);
        }
        if parser.eat("with") {
            parser.expect("size")?;
            state.add_attr("numberOfBlocks", parser.integer::<i32>()?);
        }
        state.result_types.push(RegionHandle.into());
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        if self.constrains_arguments(ir).is_some() {
            printer.values("(", ")", self.arguments(ir));
        }
        if let Some(blocks) = self.blocks(ir) {
            write!(printer, " with size {blocks}");
        }
        printer.attr_dict(self, &["constrainedArguments", "numberOfBlocks"]);
    }
}
