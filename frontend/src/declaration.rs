//! Declaring a scalar of a region again, with the words of its own declaration and so with exactly its type.

use crate::interface::Interface;
use crate::tokens::{Kind, Token};
use crate::tree::{Taken, VariableId, refuse};

/// The declaration of `id`, which stands directly in the region, without its initialiser and without other variables:
/// `const long long b` from `const long long a = 1, b = 2;`.
pub(crate) fn redeclaration(interface: &Interface<'_>, id: VariableId) -> Taken<String> {
    let tokens = interface.tokens;
    let variable = &interface.variables[id];
    let ends_statement = |token: &Token| token.spelling() == ";" || token.kind == Kind::Pragma;
    let region_start = interface.scop.tokens.start;

    // Of the statement so far: where it starts, and where its last declarator does.
    let mut start = region_start;
    let mut last_comma = None;
    for at in outermost(tokens, region_start).take_while(|&at| at < variable.at) {
        let is_label = tokens[at].spelling() == ":" && at == start + 1;
        // The brace of an initialiser has the rest of its declaration after it.
        let ends_block =
            tokens[at].spelling() == "}" && !matches!(tokens[at + 1].spelling(), "," | ";");
        if ends_statement(&tokens[at]) || is_label || ends_block {
            start = at + 1;
            last_comma = None;
        } else if tokens[at].spelling() == "," {
            last_comma = Some(at);
        }
    }

    let first_name = interface
        .variables
        .iter()
        .map(|other| other.at)
        .filter(|&at| at >= start)
        .min();
    let mut specifiers_end = first_name.unwrap_or(variable.at);
    while tokens[specifiers_end - 1].spelling() == "(" {
        specifiers_end -= 1;
    }
    let declarator_start = last_comma.map_or(specifiers_end, |comma| comma + 1);
    let is_end = |&at: &usize| matches!(tokens[at].spelling(), "=" | "," | ";");
    let declarator_end = outermost(tokens, declarator_start)
        .find(is_end)
        .unwrap_or(variable.at + 1);

    let specifiers = &tokens[start..specifiers_end];
    let mut locals = interface
        .variables
        .iter()
        .filter(|other| interface.scop.tokens.contains(&other.at));
    if locals.any(|local| {
        specifiers
            .iter()
            .any(|token| token.spelling() == local.name)
    }) {
        let construct = format_args!("the declaration of '{}'", variable.name);
        return refuse(
            variable.at,
            construct,
            "it is used after the region, and its type names a variable of the region",
        );
    }
    let words = specifiers
        .iter()
        .chain(&tokens[declarator_start..declarator_end])
        .map(|token| token.text.as_str());
    Ok(words.collect::<Vec<_>>().join(" "))
}

/// The tokens from `start` on that no bracket encloses. Of each outermost pair of brackets, that is the closing one.
fn outermost(tokens: &[Token], start: usize) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (start..tokens.len()).filter(move |&at| {
        match tokens[at].spelling() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}
