//! The custom form of `func.func`: `private @f(%x: i32 {attrs}) -> i32 attributes {...} { ... }`.

use terrace_ir::prelude::*;

use super::Func;

const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];
const SHOWN_ATTRS: [&str; 5] = [
    "sym_name",
    "function_type",
    "sym_visibility",
    "arg_attrs",
    "res_attrs",
];

fn optional_dictionary(parser: &mut Parser<'_>) -> Result<Dictionary> {
    if parser.at("{") {
        parser.dictionary()
    } else {
        Ok(Dictionary::default())
    }
}

/// The arguments or the results in a signature.
#[derive(Default)]
struct TypeList {
    types: Vec<Type>,
    /// The attributes of each.
    attrs: Vec<Dictionary>,
}

impl TypeList {
    fn push(&mut self, ty: Type, attrs: Dictionary) {
        self.types.push(ty);
        self.attrs.push(attrs);
    }

    /// Stores the attributes as `name`, if there are any.
    fn add_attrs(self, state: &mut OpState, name: &str) {
        if self.attrs.iter().any(|attrs| !attrs.is_empty()) {
            state.add_attr(name, self.attrs);
        }
    }
}

/// `(%a: type {attributes}, ...)`, or the same without names. Those with names go into `named` too.
fn parse_inputs<'a>(parser: &mut Parser<'a>, named: &mut Vec<Argument<'a>>) -> Result<TypeList> {
    let mut inputs = TypeList::default();
    parser.list("(", ")", |parser| {
        if parser.at("%") {
            let argument = parser.typed_argument()?;
            inputs.push(argument.ty, optional_dictionary(parser)?);
            named.push(parser.with_trailing_location(argument)?);
        } else {
            inputs.push(parser.ty()?, optional_dictionary(parser)?);
        }
        Ok(())
    })?;
    Ok(inputs)
}

/// `-> type`, `-> (type {attributes}, ...)` or nothing.
fn parse_results(parser: &mut Parser<'_>) -> Result<TypeList> {
    let mut results = TypeList::default();
    if !parser.eat("->") {
        return Ok(results);
    }
    if parser.at("(") {
        parser.list("(", ")", |parser| {
            results.push(parser.ty()?, optional_dictionary(parser)?);
            Ok(())
        })?;
    } else {
        results.push(parser.ty()?, Dictionary::default());
    }
    Ok(results)
}

/// Writes ` {...}` if argument or result number `index` has attributes in `all`.
fn print_attrs(writer: &mut Writer, all: Option<&[Dictionary]>, index: usize) {
    if let Some(all) = all
        && !all[index].is_empty()
    {
        writer.text(" ");
        writer.attr(all[index].to_attr());
    }
}

impl Func {
    fn print_inputs(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        let entry = ir.entry_block(self.body(ir));
        let attrs = self.arg_attrs(ir);
        let inputs = self.signature(ir).inputs.iter().enumerate();
        printer.op_list("(", ")", inputs, |printer, (index, &ty)| match entry {
            Some(entry) => {
                let arg = ir.args(entry)[index];
                printer.typed_argument(arg);
                print_attrs(printer, attrs.as_deref(), index);
                printer.trailing_location(ir.value_location(arg));
            }
            None => {
                printer.ty(ty);
                print_attrs(printer, attrs.as_deref(), index);
            }
        });
    }

    fn print_results(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        let results = &self.signature(ir).results;
        if results.is_empty() {
            return;
        }
        let Some(attrs) = self.res_attrs(ir) else {
            return printer.arrow_types(results);
        };
        let results = results.iter().enumerate();
        printer.list(" -> (", ")", results, |writer, (index, &ty)| {
            writer.ty(ty);
            print_attrs(writer, Some(&attrs), index);
        });
    }
}

impl Syntax for Func {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if let Some(visibility) = VISIBILITIES.into_iter().find(|word| parser.eat(word)) {
            state.add_attr("sym_visibility", Name::new(visibility));
        }
        state.add_attr("sym_name", parser.symbol_name()?);
        let mut named = Vec::new();
        let inputs = parse_inputs(parser, &mut named)?;
        if !named.is_empty() && named.len() < inputs.types.len() {
            return Err(Diagnostic::error(
                state.location,
                "either every argument has a name, or none has",
            ));
        }
        let results = parse_results(parser)?;
        state.add_attr(
            "function_type",
            Type::function(&inputs.types, &results.types),
        );
        inputs.add_attrs(state, "arg_attrs");
        results.add_attrs(state, "res_attrs");
        parser.keyword_attr_dict(state)?;
        if !parser.at("{") {
            parser.empty_region(state);
            return Ok(());
        }
        let location = parser.location();
        let body = parser.region(state, &named)?;
        if parser.ir().entry_block(body).is_none() {
            return Err(Diagnostic::error(
                location,
                "a function's body cannot be empty",
            ));
        }
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        if let Some(visibility) = self.sym_visibility(ir) {
            write!(printer, " {visibility}");
        }
        printer.text(" ");
        printer.symbol_name(&self.sym_name(ir));
        self.print_inputs(printer);
        self.print_results(printer);
        printer.keyword_attr_dict(self, &SHOWN_ATTRS);
        if ir.entry_block(self.body(ir)).is_some() {
            printer.text(" ");
            printer.region_without_arguments(self.body(ir));
        }
    }
}
