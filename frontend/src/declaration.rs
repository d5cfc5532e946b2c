//! Declaring a scalar of a region again, with the words of its own declaration and so with exactly
//! its type.

use crate::interface::Interface;
use crate::tokens::{Kind, Token};
use crate::tree::{OrRefusal, VariableId, refuse};

/// The declaration of `id`, which stands directly in the region, without its initialiser and
/// without other variables: `const long long b` from `const long long a = 1, b = 2;`.
pub(crate) fn redeclaration(interface: &Interface<'_>, id: VariableId) -> OrRefusal<String> {
    let tokens = interface.tokens;
    let variable = &interface.variables[id];
    let StatementSoFar { start, last_comma } =
        StatementSoFar::up_to(tokens, interface.scop.tokens.start, variable.at);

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
    let is_specifier = |name: &str| specifiers.iter().any(|token| token.spelling() == name);
    if locals.any(|local| is_specifier(&local.name)) {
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

/// The statement that a token is in, as far as that token.
struct StatementSoFar {
    start: usize,
    /// The comma before the declarator that the token is in.
    last_comma: Option<usize>,
}

impl StatementSoFar {
    fn up_to(tokens: &[Token], region_start: usize, end: usize) -> Self {
        let mut start = region_start;
        let mut last_comma = None;
        for at in outermost(tokens, region_start).take_while(|&at| at < end) {
            let word = tokens[at].spelling();
            let ends_statement = word == ";" || tokens[at].kind == Kind::Pragma;
            let is_label = word == ":" && at == start + 1;
            // The brace of an initialiser has the rest of its declaration after it.
            let ends_block = word == "}" && !matches!(tokens[at + 1].spelling(), "," | ";");
            if ends_statement || is_label || ends_block {
                start = at + 1;
                last_comma = None;
            } else if word == "," {
                last_comma = Some(at);
            }
        }
        Self { start, last_comma }
    }
}

/// The tokens from `start` on that no bracket encloses. Of each outermost pair of brackets, that is
/// the closing one.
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
