//! The `_mlir_ciface_` form of a function, in which memrefs and a struct of results are behind
//! pointers.
//!
//! ```c
//! void _mlir_ciface_f(struct f_input0 *input0) { f(input0->f0, input0->f1, input0->f2); }
//! ```

use std::ops::Range;

use terrace_ir::prelude::*;

use super::Text;
use super::text::{list, parameter_list, struct_definition};

pub(super) struct CInterface<'a> {
    name: &'a str,
    /// The C type of each parameter of the plain function.
    fields: &'a [String],
    /// For each input, the range of its fields.
    inputs: Vec<Range<usize>>,
    /// The C type that the plain function returns.
    result: &'a str,
}

impl<'a> CInterface<'a> {
    pub(super) fn new(
        name: &'a str,
        signature: &FunctionType,
        fields: &'a [String],
        result: &'a str,
    ) -> Self {
        let mut inputs = Vec::new();
        let mut start = 0;
        for ty in &signature.inputs {
            let count = ty.as_memref().map_or(1, |memref| 3 + 2 * memref.rank());
            inputs.push(start..start + count);
            start += count;
        }
        Self {
            name,
            fields,
            inputs,
            result,
        }
    }

    fn returns_struct(&self) -> bool {
        self.result.starts_with("struct")
    }

    /// The C type of the descriptor of the input at `position`.
    fn descriptor(&self, position: usize) -> String {
        format!("struct {}_input{position}", self.name)
    }

    fn head(&self) -> String {
        let mut result = self.result;
        let mut parameters = Vec::new();
        if self.returns_struct() {
            parameters.push(format!("{result} *results"));
            result = "void";
        }
        for (position, fields) in self.inputs.iter().enumerate() {
            parameters.push(match &self.fields[fields.clone()] {
                [ty] => format!("{ty} input{position}"),
                _ => format!("{} *input{position}", self.descriptor(position)),
            });
        }
        let parameters = parameter_list(&parameters);
        format!("{result} _mlir_ciface_{}({parameters})", self.name)
    }

    pub(super) fn declarations(&self) -> String {
        let mut text = String::new();
        for (position, fields) in self.inputs.iter().enumerate() {
            if fields.len() > 1 {
                text +=
                    &struct_definition(&self.descriptor(position), &self.fields[fields.clone()]);
            }
        }
        text + &self.head() + ";\n"
    }

    /// Defines it by a call of the plain function.
    pub(super) fn wrapper(&self) -> String {
        let mut arguments = Vec::new();
        for (position, fields) in self.inputs.iter().enumerate() {
            if fields.len() == 1 {
                arguments.push(format!("input{position}"));
                continue;
            }
            for field in 0..fields.len() {
                arguments.push(format!("input{position}->f{field}"));
            }
        }
        let receiver = match self.result {
            "void" => "",
            _ if self.returns_struct() => "*results = ",
            _ => "return ",
        };
        let call = format!("{}({})", self.name, list(&arguments));
        format!("\n{} {{\n  {receiver}{call};\n}}\n", self.head())
    }

    /// Defines the plain function, which has this `head` and whose parameters are `names`, by a
    /// call of this one.
    pub(super) fn forwarder(&self, head: &str, names: &[Text]) -> String {
        let Self { name, result, .. } = self;
        let mut arguments = Vec::new();
        if self.returns_struct() {
            arguments.push("&results".to_owned());
        }
        for (position, fields) in self.inputs.iter().enumerate() {
            arguments.push(match &names[fields.clone()] {
                [only] => only.to_string(),
                all => format!("&({}){{{}}}", self.descriptor(position), list(all)),
            });
        }
        let call = format!("_mlir_ciface_{name}({});", list(&arguments));
        let body = match *result {
            "void" => call,
            _ if self.returns_struct() => format!("{result} results;\n  {call}\n  return results;"),
            _ => format!("return {call}"),
        };
        format!("\n{head} {{\n  {body}\n}}\n")
    }
}
