//! Terrace's half of a conversion. The two sides share no data structure, so a module crosses as
//! text, in generic form and with its locations.

use terrace::passes::conversions::LowerAffine;
use terrace::prelude::*;

use crate::upstream::{Answer, Message, Reply};
use crate::{SHARED_DIALECTS, resources, walk};

/// The file name of the text in between.
pub(crate) const TEXT_NAME: &str = "<converted>";

/// Upstream does not look for symbols in the properties of an op that it does not know, and would
/// drop a function that only such ops use. For the trip they are listed again in this attribute.
const USED_SYMBOLS: &str = "terrace.symbols";

/// Reads text that may hold any of upstream's ops. Where upstream's definition of an op allows more
/// than Terrace's, ops of that name stay unregistered.
pub(crate) fn parse(context: &Context, source: &Source) -> Result<Ir> {
    let mut opaque = Vec::new();
    let mut first_error = None;
    loop {
        let lenient = context
            .clone()
            .with_unregistered(true)
            .with_opaque_ops(&opaque);
        let error = match Ir::parse(&lenient, source) {
            Ok(module) => return Ok(module),
            Err(error) => error,
        };
        let blamed = blamed_op(&error).and_then(|name| context.registry().op(name));
        let first_error = first_error.get_or_insert(error);
        match blamed {
            Some(kind)
                if SHARED_DIALECTS.contains(&kind.dialect()) && !opaque.contains(&kind.name) =>
            {
                opaque.push(kind.name)
            }
            _ => return Err(first_error.clone()),
        }
    }
}

/// The name in a message that starts `'name' op`, as both sides' verifiers write it.
fn blamed_op(error: &Diagnostic) -> Option<&str> {
    error
        .message()
        .strip_prefix('\'')?
        .split_once("' op ")
        .map(|(name, _)| name)
}

/// Reads what upstream printed.
pub(crate) fn import(context: &Context, text: &str) -> Result<Ir> {
    let text = resources::inline(text)?;
    let mut module =
        parse(context, &Source::new(TEXT_NAME, &*text)).map_err(|error| relocate(error, &text))?;
    if text.contains(USED_SYMBOLS) {
        walk::edit_all(&mut module, &mut |ir| {
            let marked: Vec<Op> = walk::own_ops(ir)
                .filter(|&op| ir.attr(op, USED_SYMBOLS).is_some())
                .collect();
            for op in marked {
                ir.set_attr(op, USED_SYMBOLS, None);
            }
        });
    }
    Ok(module)
}

/// Hands the text of `module` to upstream through `send`, and returns the answer. What upstream
/// says goes to `reported`.
///
/// Terrace lets any `index` be a dimension or a symbol of an affine map. A function in which
/// upstream refuses an affine op is offered again with those ops lowered.
pub(crate) fn offer(
    module: &Ir,
    reported: &mut Vec<Diagnostic>,
    mut send: impl FnMut(&str) -> Result<Reply>,
) -> Result<Offered> {
    let mut module = module.clone();
    walk::edit_all(&mut module, &mut list_symbols);
    let mut lowered = Vec::new();
    loop {
        let mut options = PrintOptions::default();
        options.generic = true;
        options.locations = true;
        let text = module.print(options);
        let reply = send(&text)?;
        let read = |message: &Message| relocate(message.to_diagnostic(module.context()), &text);
        let diagnostics: Vec<Diagnostic> = reply.messages.iter().map(read).collect();
        let before = lowered.len();
        if matches!(reply.answer, Answer::Refused) {
            lower_refused(&mut module, &diagnostics, &mut lowered);
        }
        if lowered.len() == before {
            return conclude(reply.answer, diagnostics, reported)
                .map(|answer| Offered { answer, lowered });
        }
    }
}

/// What came of an [`offer`].
pub(crate) struct Offered {
    /// It is not a failure.
    pub(crate) answer: Answer,
    /// For each function that had to be lowered, the reason that upstream gave.
    pub(crate) lowered: Vec<Diagnostic>,
}

/// Turns a failure into its last error. The other diagnostics go to `reported`.
pub(crate) fn conclude(
    answer: Answer,
    mut diagnostics: Vec<Diagnostic>,
    reported: &mut Vec<Diagnostic>,
) -> Result<Answer> {
    let has_failed = matches!(answer, Answer::Refused | Answer::Failed);
    let last_error = diagnostics
        .iter()
        .rposition(|it| it.severity() == Severity::Error);
    let outcome = match last_error {
        _ if !has_failed => Ok(answer),
        Some(last) => Err(diagnostics.remove(last)),
        None => Err(Diagnostic::error(
            Location::Unknown,
            "MLIR failed without saying why",
        )),
    };
    reported.append(&mut diagnostics);
    outcome
}

/// Gives each op of Terrace's own dialects its attribute [`USED_SYMBOLS`].
fn list_symbols(ir: &mut Ir) {
    let is_ours = |kind: OpKind| kind.is_registered() && !SHARED_DIALECTS.contains(&kind.dialect());
    for op in walk::own_ops(ir)
        .filter(|&op| is_ours(ir.kind(op)))
        .collect::<Vec<_>>()
    {
        let attrs = ir.attrs(op).entries().iter().map(|&(_, attr)| attr);
        let symbols: Vec<Attr> = attrs.filter(|&attr| names_symbol(attr)).collect();
        if !symbols.is_empty() {
            ir.set_attr(op, USED_SYMBOLS, Attr::new(AttrKind::Array(symbols)));
        }
    }
}

fn names_symbol(attr: Attr) -> bool {
    match attr.kind() {
        AttrKind::Symbol(_) => true,
        AttrKind::Array(elements) => elements.iter().copied().any(names_symbol),
        AttrKind::Dictionary(entries) => entries
            .entries()
            .iter()
            .any(|&(_, value)| names_symbol(value)),
        _ => false,
    }
}

/// Lowers the affine ops of each function in which one of `errors` blames such an op, and adds that
/// error to `reasons`.
fn lower_refused(module: &mut Ir, errors: &[Diagnostic], reasons: &mut Vec<Diagnostic>) {
    let lowering = Pipeline::default().then(LowerAffine {});
    walk::edit_all(module, &mut |ir| {
        let is_about = |error: &Diagnostic, op: Op| {
            let kind = ir.kind(op);
            (kind.is_registered() && kind.dialect() == "affine")
                && blamed_op(error) == Some(ir.name(op))
                && error.location().position() == ir.location(op).position()
        };
        let Some(reason) = errors
            .iter()
            .find(|error| walk::own_ops(ir).any(|op| is_about(error, op)))
        else {
            return;
        };
        // If this fails, upstream's complaint is the better message.
        let mut lowered = ir.clone();
        if lowering.run(&mut lowered).is_ok() {
            *ir = lowered;
            reasons.push(reason.clone());
        }
    });
}

/// The user has never seen the text in between, so a message that points into it quotes the line
/// instead.
fn relocate(error: Diagnostic, text: &str) -> Diagnostic {
    const MAX_QUOTED_BYTES: usize = 300;
    let position = error
        .location()
        .position()
        .filter(|position| position.file.as_str() == TEXT_NAME);
    let Some(line) =
        position.and_then(|position| text.lines().nth((position.line as usize).checked_sub(1)?))
    else {
        return error;
    };
    let quoted = line[..line.floor_char_boundary(MAX_QUOTED_BYTES)].trim();
    Diagnostic::new(error.severity(), Location::Unknown, error.message()).with_note(
        Location::Unknown,
        format_args!("in converting between MLIR and Terrace: {quoted}"),
    )
}
