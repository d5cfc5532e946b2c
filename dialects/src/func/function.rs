//! Definitions and declarations of functions.

use terrace_ir::prelude::*;

use crate::common::verify_types;
use crate::llvm::abi::{C_INTERFACE_ATTR, Linkage};

const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];
const SHOWN_ATTRS: [&str; 5] = [
    "sym_name",
    "function_type",
    "sym_visibility",
    "arg_attrs",
    "res_attrs",
];

/// A function. Without a body it declares one that is defined elsewhere, and has to be `private`.
#[op("func.func", is(Isolated, Symbol), default_dialect = "func")]
pub struct Func {
    sym_name: Name,
    function_type: Type,
    sym_visibility: Option<Name>,
    /// The attributes of each argument.
    arg_attrs: Option<Vec<Dictionary>>,
    /// The attributes of each result.
    res_attrs: Option<Vec<Dictionary>>,
    /// Forbids inlining the function.
    no_inline: Option<Flag>,
    body: Region,
}

impl Func {
    /// A public function with an entry block, to fill and then [insert](Builder::insert_nested) into a module.
    pub fn define(
        context: &Context,
        location: Location,
        name: &str,
        inputs: &[Type],
        results: &[Type],
    ) -> Ir {
        let mut function = Self::bodiless(context, location, name, Type::function(inputs, results));
        function.append_block(function.body_region(), inputs);
        function
    }

    /// A declaration, to [insert](Builder::insert_nested) into a module.
    pub fn declare(
        context: &Context,
        location: Location,
        name: &str,
        inputs: &[Type],
        results: &[Type],
    ) -> Ir {
        let mut function = Self::bodiless(context, location, name, Type::function(inputs, results));
        function.set_attr(function.root(), "sym_visibility", Attr::string("private"));
        function
    }

    fn bodiless(context: &Context, location: Location, name: &str, ty: Type) -> Ir {
        let mut state = OpState::new(Self::kind(), location);
        state.add_attr("sym_name", Name::new(name));
        state.add_attr("function_type", ty);
        Ir::new(context, state)
    }
}

impl FunctionLike for Func {
    fn signature(&self, ir: &Ir) -> &'static FunctionType {
        static UNVERIFIED: FunctionType = FunctionType {
            inputs: Vec::new(),
            results: Vec::new(),
        };
        self.function_type(ir).as_function().unwrap_or(&UNVERIFIED)
    }

    fn is_entry_point(&self, ir: &Ir) -> bool {
        let is_exported = matches!(
            Linkage::of(ir, (*self).into()),
            Some(Linkage::External | Linkage::Weak)
        );
        (is_exported || ir.attr(*self, C_INTERFACE_ATTR).is_some())
            && ir.entry_block(self.body(ir)).is_some()
    }

    fn is_replaceable(&self, ir: &Ir) -> bool {
        Linkage::of(ir, (*self).into()) == Some(Linkage::Weak)
    }
}

impl Verify for Func {
    fn verify(&self, ir: &Ir) -> Result {
        let (op, signature) = (*self, self.signature(ir));
        ensure!(
            ir,
            op,
            self.function_type(ir).as_function().is_some(),
            "needs 'function_type' to be a function"
        );
        for (attrs, types, what) in [
            (self.arg_attrs(ir), &signature.inputs, "arg"),
            (self.res_attrs(ir), &signature.results, "res"),
        ] {
            ensure!(
                ir,
                op,
                attrs.is_none_or(|attrs| attrs.len() == types.len()),
                "needs {} entries in '{what}_attrs'",
                types.len()
            );
        }
        match ir.entry_block(self.body(ir)) {
            Some(entry) => verify_types(
                ir,
                op,
                "the arguments of its entry block",
                ir.args(entry),
                &signature.inputs,
            ),
            None if ir.is_public(op) => Err(ir.error(op, "has no body, so it has to be private")),
            None => Ok(()),
        }
    }
}

fn optional_dictionary(parser: &mut Parser<'_>) -> Result<Dictionary> {
    if parser.at("{") {
        parser.dictionary()
    } else {
        Ok(Dictionary::default())
    }
}

fn add_attr_list(state: &mut OpState, name: &str, attrs: Vec<Dictionary>) {
    if attrs.iter().any(|attrs| !attrs.is_empty()) {
        state.add_attr(name, attrs);
    }
}

impl Syntax for Func {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if let Some(visibility) = VISIBILITIES.into_iter().find(|word| parser.eat(word)) {
            state.add_attr("sym_visibility", Name::new(visibility));
        }
        state.add_attr("sym_name", parser.symbol_name()?);
        let mut named = Vec::new();
        let inputs = parser.list("(", ")", |parser| {
            let argument = parser
                .at("%")
                .then(|| parser.typed_argument())
                .transpose()?;
            let typed = (
                argument.map_or_else(|| parser.ty(), |argument| Ok(argument.ty))?,
                optional_dictionary(parser)?,
            );
            named.extend(
                argument
                    .map(|argument| parser.with_trailing_location(argument))
                    .transpose()?,
            );
            Ok(typed)
        })?;
        if !named.is_empty() && named.len() < inputs.len() {
            return Err(Diagnostic::error(
                state.location,
                "either every argument has a name, or none has",
            ));
        }
        let results = match parser.eat("->") {
            true if parser.at("(") => parser.list("(", ")", |parser| {
                Ok((parser.ty()?, optional_dictionary(parser)?))
            })?,
            true => vec![(parser.ty()?, Dictionary::default())],
            false => Vec::new(),
        };
        let ((inputs, arg_attrs), (results, res_attrs)): ((Vec<_>, _), (Vec<_>, _)) =
            (inputs.into_iter().unzip(), results.into_iter().unzip());
        state.add_attr("function_type", Type::function(&inputs, &results));
        add_attr_list(state, "arg_attrs", arg_attrs);
        add_attr_list(state, "res_attrs", res_attrs);
        parser.keyword_attr_dict(state)?;
        if !parser.at("{") {
            parser.empty_region(state);
            return Ok(());
        }
        let location = parser.location();
        let body = parser.region(state, &named)?;
        parser
            .ir()
            .entry_block(body)
            .map(drop)
            .ok_or_else(|| Diagnostic::error(location, "a function's body cannot be empty"))
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        let (signature, entry) = (self.signature(ir), ir.entry_block(self.body(ir)));
        let print_attrs = |printer: &mut Writer, all: &Option<Vec<Dictionary>>, index: usize| {
            let attrs = all
                .as_ref()
                .map(|all| all[index])
                .filter(|attrs| !attrs.is_empty());
            attrs
                .into_iter()
                .for_each(|attrs| printer.list(" ", "", [attrs.to_attr()], Writer::attr));
        };
        self.sym_visibility(ir)
            .into_iter()
            .for_each(|visibility| write!(printer, " {visibility}"));
        printer.text(" ");
        printer.symbol_name(&self.sym_name(ir));
        let (arg_attrs, res_attrs) = (self.arg_attrs(ir), self.res_attrs(ir));
        printer.op_list(
            "(",
            ")",
            signature.inputs.iter().enumerate(),
            |printer, (index, &ty)| {
                let arg = entry.map(|entry| ir.args(entry)[index]);
                match arg {
                    Some(arg) => printer.typed_argument(arg),
                    None => printer.ty(ty),
                }
                print_attrs(printer, &arg_attrs, index);
                arg.into_iter()
                    .for_each(|arg| printer.trailing_location(ir.value_location(arg)));
            },
        );
        match res_attrs {
            _ if signature.results.is_empty() => {}
            None => printer.arrow_types(&signature.results),
            Some(_) => printer.list(
                " -> (",
                ")",
                signature.results.iter().enumerate(),
                |writer, (index, &ty)| {
                    writer.ty(ty);
                    print_attrs(writer, &res_attrs, index);
                },
            ),
        }
        printer.keyword_attr_dict(self, &SHOWN_ATTRS);
        entry.into_iter().for_each(|_| {
            printer.op_list(
                " ",
                "",
                [self.body(ir)],
                OpPrinter::region_without_arguments,
            )
        });
    }
}

/// Returns from a function.
#[op(
    "func.return",
    format = "attr-dict ($values^ `:` type($values))?",
    is(Pure, Yields),
    parent("func.func")
)]
pub struct Return {
    values: Vec<Operand>,
}

impl Verify for Return {
    fn verify(&self, ir: &Ir) -> Result {
        let results = ir
            .signature(ir.root())
            .map_or(&[][..], |signature| &signature.results);
        verify_types(ir, *self, "what it returns", self.values(ir), results)
    }
}
