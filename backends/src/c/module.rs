//! A module as a C file. Its functions have the signatures that they have in an object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use terrace_dialects::func::Func;
use terrace_dialects::memref::Global;
use terrace_ir::prelude::*;

use super::arithmetic::literal;
use super::text::{declaration, list, macros_for};
use super::{Text, Writer, preambles_for};

const KEYWORDS: &str = "asm auto bool break case char const continue default do double else enum extern false float for \
                        goto if inline int long register restrict return short signed sizeof static struct switch true \
                        typedef typeof union unsigned void volatile while";

/// A C identifier for each symbol: its own name wherever that is one.
fn identifiers(module: &Ir, members: &[Op]) -> BTreeMap<&'static str, String> {
    let symbols: Vec<&str> = members
        .iter()
        .filter_map(|&op| Some(module.symbol_name(op)?.as_str()))
        .collect();
    let mut names = BTreeMap::new();
    for &symbol in &symbols {
        let mut name = symbol.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let is_unfit = |name: &str| {
            name.chars()
                .next()
                .is_none_or(|first| first.is_ascii_digit())
                || KEYWORDS.split(' ').any(|keyword| keyword == name)
                || name != symbol
                    && (symbols.contains(&name) || names.values().any(|other| other == name))
        };
        while is_unfit(&name) {
            name.insert(0, '_');
        }
        names.insert(symbol, name);
    }
    names
}

/// Writes a module of functions and globals as a C file.
pub fn emit_module(module: &Ir) -> Result<String> {
    let members: Vec<Op> = module.members().collect();
    let names = identifiers(module, &members);
    let symbol = |symbol: &str| names.get(symbol).cloned().unwrap_or_default();
    let is_taken = |name: &str| names.values().any(|other| other == name);
    let (mut declarations, mut definitions) = (String::new(), String::new());
    for &op in &members {
        super::abi::check(module, op)?;
        let name = module
            .symbol_name(op)
            .map(|name| symbol(&name))
            .unwrap_or_default();
        match (
            module.nested(op).filter(|_| module.is::<Func>(op)),
            module.cast::<Global>(op),
        ) {
            (Some(function), _) => {
                let (declared, defined) = self::function(
                    Writer::new(function, &is_taken, &symbol),
                    &name,
                    super::abi::is_exported(module, op),
                )?;
                declarations += &declared;
                definitions += &defined;
            }
            (_, Some(op)) => {
                declarations += &global(&Writer::new(module, &is_taken, &symbol), op, &name)?
            }
            _ => return Err(module.error(op, "cannot be written in C outside a function")),
        }
    }
    check_builtins(module, &names, &definitions)?;
    let preamble = preambles_for(&definitions).concat();
    Ok(macros_for(&definitions) + &preamble + &declarations + &definitions)
}

/// `__builtin_exp` may become a call of `exp`, which would reach the module's own symbol of that name.
fn check_builtins(module: &Ir, names: &BTreeMap<&str, String>, code: &str) -> Result {
    let used: BTreeSet<&str> = code
        .split("__builtin_")
        .skip(1)
        .filter_map(|rest| rest.split('(').next())
        .collect();
    for op in module.members().filter(|&op| {
        module
            .nested(op)
            .is_none_or(|function| function.body().is_some())
    }) {
        if let Some(name) = module
            .symbol_name(op)
            .and_then(|symbol| names.get(symbol.as_str()))
        {
            ensure!(
                module,
                op,
                !used.contains(name.as_str()),
                "hides C's '{name}', which the code needs: rename it"
            );
        }
    }
    Ok(())
}

fn global(writer: &Writer<'_>, op: Global, name: &str) -> Result<String> {
    let (ir, ty) = (writer.ir, op.ty(writer.ir));
    let element = ty.element().unwrap_or(ty);
    let (type_name, count) = (
        writer.type_of(op.into(), element)?,
        ty.element_count().unwrap_or(0),
    );
    let (linkage, values) = match op.initial_value(ir).map(Attr::kind) {
        None => ("extern ", String::new()),
        Some(initial) => {
            let values = match initial {
                AttrKind::Dense(all) if let (Some(bits @ 1..), 2..) = (all.splat(), count) => {
                    vec![Text::atom(format!(
                        "[0 ... {}] = {}",
                        count - 1,
                        literal(bits, element)
                    ))]
                }
                AttrKind::Dense(all) if !all.is_zero() => (0..count)
                    .map(|position| literal(all.get(position), element))
                    .collect(),
                _ => vec![Text::from(0)],
            };
            (
                if ir.is_public(op) { "" } else { "static " },
                format!(" = {{{}}}", list(&values)),
            )
        }
    };
    Ok(format!(
        "{linkage}{type_name} {name}[{}]{}{values};\n",
        count.max(1),
        super::memory::alignment_attribute(ir, op)
    ))
}

/// The declarations of a function, and its definitions.
fn function(mut writer: Writer<'_>, name: &str, is_public: bool) -> Result<(String, String)> {
    let (ir, op) = (writer.ir, writer.ir.root());
    let signature = ir.signature(op).expect("a function has a signature");
    let (inputs, results) = (
        writer.field_types(op, &signature.inputs)?,
        writer.field_types(op, &signature.results)?,
    );
    let names: Vec<Text> = inputs.iter().map(|_| writer.fresh("a")).collect();
    let (mut declared, has_body) = (String::new(), ir.body().is_some());
    let result = match &results[..] {
        [] => "void".to_owned(),
        [only] => only.clone(),
        _ => {
            let _ = writeln!(
                declared,
                "struct {name}_results {{{} }};",
                members(&results)
            );
            format!("struct {name}_results")
        }
    };
    let has_c_interface = ir.attr(op, "llvm.emit_c_interface").is_some();
    let linkage = if !is_public && (has_body || has_c_interface) {
        "static "
    } else {
        ""
    };
    let parameters: Vec<String> = inputs
        .iter()
        .zip(&names)
        .map(|(ty, name)| declaration(ty, name))
        .collect();
    let head = format!("{linkage}{result} {name}({})", or_void(&parameters));
    let binding = if ir.is_replaceable(op) {
        " __attribute__((weak))"
    } else {
        ""
    };
    let _ = writeln!(declared, "{head}{binding};");
    let interface = Interface {
        name,
        signature,
        fields: &inputs,
        result: &result,
    };
    let mut defined = String::new();
    if has_body {
        let body = writer.only_block(op, 0)?;
        writer.bind_fields(ir.args(body), &names);
        writer.indented(|writer| {
            let returned = writer.block(body)?;
            match &writer.fields(returned)[..] {
                [] => {}
                [only] => writer.line(format_args!("return {only};")),
                all => writer.line(format_args!("return ({result}){{{}}};", list(all))),
            }
            Ok(())
        })?;
        defined = format!("\n{head} {{\n{}}}\n", writer.finish());
    }
    if has_c_interface {
        declared += &interface.declarations();
        defined += &if has_body {
            interface.wrapper()
        } else {
            interface.forwarder(&head, &names)
        };
    }
    Ok((declared, defined))
}

fn members(types: &[String]) -> String {
    types
        .iter()
        .enumerate()
        .map(|(position, ty)| format!(" {};", declaration(ty, format_args!("f{position}"))))
        .collect()
}

fn or_void(parameters: &[String]) -> String {
    if parameters.is_empty() {
        "void".to_owned()
    } else {
        list(parameters)
    }
}

/// The `_mlir_ciface_` form of a function, in which memrefs and a struct of results are behind pointers.
struct Interface<'a> {
    name: &'a str,
    signature: &'a FunctionType,
    fields: &'a [String],
    result: &'a str,
}

impl Interface<'_> {
    /// For each input, the range of its fields.
    fn inputs(&self) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        let spans = self.signature.inputs.iter().scan(0, |end, ty| {
            let start = std::mem::replace(
                end,
                *end + ty.as_memref().map_or(1, |memref| 3 + 2 * memref.rank()),
            );
            Some(start..*end)
        });
        spans.enumerate()
    }

    fn returns_struct(&self) -> bool {
        self.result.starts_with("struct")
    }

    fn head(&self) -> String {
        let Self { name, result, .. } = self;
        let inputs = self
            .inputs()
            .map(|(position, fields)| match &self.fields[fields] {
                [ty] => format!("{ty} input{position}"),
                _ => format!("struct {name}_input{position} *input{position}"),
            });
        let parameters: Vec<String> = self
            .returns_struct()
            .then(|| format!("{result} *results"))
            .into_iter()
            .chain(inputs)
            .collect();
        format!(
            "{} _mlir_ciface_{name}({})",
            if self.returns_struct() {
                "void"
            } else {
                result
            },
            or_void(&parameters)
        )
    }

    fn declarations(&self) -> String {
        let descriptors = self.inputs().filter(|(_, fields)| fields.len() > 1);
        let define = |(position, fields)| {
            format!(
                "struct {}_input{position} {{{} }};\n",
                self.name,
                members(&self.fields[fields])
            )
        };
        descriptors.map(define).collect::<String>() + &self.head() + ";\n"
    }

    /// Calls the function for C.
    fn wrapper(&self) -> String {
        let fields = self
            .inputs()
            .flat_map(|(position, fields)| match fields.len() {
                1 => vec![format!("input{position}")],
                count => (0..count)
                    .map(|field| format!("input{position}->f{field}"))
                    .collect(),
            });
        let receiver = match self.result {
            "void" => "",
            _ if self.returns_struct() => "*results = ",
            _ => "return ",
        };
        format!(
            "\n{} {{\n  {receiver}{}({});\n}}\n",
            self.head(),
            self.name,
            list(&fields.collect::<Vec<_>>())
        )
    }

    /// Defines the function, whose parameters are `names`, by a call to C.
    fn forwarder(&self, head: &str, names: &[Text]) -> String {
        let Self { name, result, .. } = self;
        let inputs = self
            .inputs()
            .map(|(position, fields)| match &names[fields] {
                [only] => only.to_string(),
                all => format!("&(struct {name}_input{position}){{{}}}", list(all)),
            });
        let arguments: Vec<String> = self
            .returns_struct()
            .then(|| "&results".to_owned())
            .into_iter()
            .chain(inputs)
            .collect();
        let call = format!("_mlir_ciface_{name}({});", list(&arguments));
        let body = match *result {
            "void" => call,
            _ if self.returns_struct() => format!("{result} results;\n  {call}\n  return results;"),
            _ => format!("return {call}"),
        };
        format!("\n{head} {{\n  {body}\n}}\n")
    }
}
