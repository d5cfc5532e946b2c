//! Upstream's half of everything. It is asked for a [`Job`] on some bytes and gives a [`Reply`].
//! Both are plain data, so the work can be done in this process or in a [`worker`].

pub(crate) mod api;
mod failure;
mod jit;
mod pipeline;
pub(crate) mod worker;

use melior::dialect::DialectRegistry;
use melior::ir::Module;
use melior::utility::register_all_dialects;
use serde::{Deserialize, Serialize};
use terrace::ir::{AttrKind, Context, Diagnostic, Location, Parser, Result, Severity, Source};

use self::failure::Failure;
pub(crate) use self::jit::{CALLER, FAIL, Invocation};

/// What MLIR's bytecode starts with.
pub(crate) const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    /// Read the user's file, which has this name.
    Read(String),
    /// See that this pipeline string is right. There is no input.
    Check(String),
    /// Run this pipeline string on a module that Terrace printed.
    Transform(String),
    /// Compile a module that Terrace printed, and call a function of it.
    Call(Invocation),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) answer: Answer,
    pub(crate) messages: Vec<Message>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    /// The input does not parse or verify.
    Refused,
    /// Something went wrong after that.
    Failed,
    /// There is nothing to give back.
    Done,
    /// A module's text, and the names of the ops in it that upstream does not know.
    Module { text: String, unknown: Vec<String> },
    /// The slots of a call, once it has returned.
    Slots(Vec<u64>),
    /// The program called [`FAIL`] with this number.
    FailedCheck(u64),
}

/// One of upstream's diagnostics.
#[derive(Serialize, Deserialize)]
pub(crate) struct Message {
    severity: MessageSeverity,
    /// As upstream prints it: `loc(...)`.
    location: String,
    text: String,
    notes: Vec<Message>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum MessageSeverity {
    Error,
    Warning,
    Remark,
    Note,
}

impl Message {
    fn unlocated(severity: MessageSeverity, text: &str) -> Self {
        Self {
            severity,
            location: String::new(),
            text: text.trim().to_owned(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn to_diagnostic(&self, context: &Context) -> Diagnostic {
        let severity = match self.severity {
            MessageSeverity::Error => Severity::Error,
            MessageSeverity::Warning => Severity::Warning,
            MessageSeverity::Remark => Severity::Remark,
            MessageSeverity::Note => Severity::Note,
        };
        let location = self.location(context);
        // The source line says the same as this dump of the op, and more briefly.
        let is_dump = |note: &&Self| {
            location.position().is_some() && note.text.starts_with("see current operation")
        };
        let notes = self.notes.iter().filter(|note| !is_dump(note));
        notes.fold(
            Diagnostic::new(severity, location, &self.text),
            |diagnostic, note| diagnostic.with_note(note.location(context), &note.text),
        )
    }

    fn location(&self, context: &Context) -> Location {
        match Parser::new(context, &Source::new("", &*self.location))
            .attr()
            .map(|attr| attr.kind())
        {
            Ok(AttrKind::Location(location)) => *location,
            _ => Location::Unknown,
        }
    }
}

impl Job {
    /// Has the job done: by a worker if `context` has them. An error is a crash, or a worker that
    /// cannot start.
    pub(crate) fn submit(&self, context: &Context, input: &[u8]) -> Result<Reply> {
        if worker::is_enabled(context.registry()) {
            worker::submit(self, input)
        } else {
            Ok(self.perform(input))
        }
    }

    fn perform(&self, input: &[u8]) -> Reply {
        let dialects = DialectRegistry::new();
        register_all_dialects(&dialects);
        let context = melior::Context::new_with_registry(&dialects, false);
        // Terrace may know them.
        context.set_allow_unregistered_dialects(true);
        let mut from_passes = Vec::new();
        let (outcome, mut messages) =
            api::collect(&context, || self.answer(&context, input, &mut from_passes));
        messages.append(&mut from_passes);
        messages.extend(
            outcome
                .as_ref()
                .err()
                .map(|why| Message::unlocated(MessageSeverity::Error, &why.to_string())),
        );
        let mut reply = Reply {
            answer: outcome.unwrap_or(Answer::Failed),
            messages,
        };
        if let Self::Read(name) = self {
            reply.name_file(name);
        }
        reply
    }

    /// An error is a failure of which upstream has made no diagnostic.
    fn answer(
        &self,
        context: &melior::Context,
        input: &[u8],
        messages: &mut Vec<Message>,
    ) -> Result<Answer, Failure> {
        let module = match self {
            Self::Check(passes) => return pipeline::check(context, passes).map(|()| Answer::Done),
            Self::Read(_) => api::parse_file(context, input),
            Self::Transform(_) | Self::Call(_) => api::parse_converted(context, input),
        };
        let Some(mut module) = module else {
            return Ok(Answer::Refused);
        };
        if let Self::Transform(passes)
        | Self::Call(Invocation {
            lowering: passes, ..
        }) = self
            && !pipeline::run(context, passes, &mut module, messages)?
        {
            return Ok(Answer::Failed);
        }
        match self {
            Self::Call(invocation) => invocation.run(context, &module),
            _ => Ok(describe(&module)),
        }
    }
}

fn describe(module: &Module<'_>) -> Answer {
    Answer::Module {
        text: api::print(module.as_operation()),
        unknown: api::unknown_ops(module),
    }
}

impl Reply {
    /// The one function of the C API that reads a list of ops takes no file name, and calls the
    /// file `-`.
    fn name_file(&mut self, name: &str) {
        fn rename(messages: &mut [Message], edit: &impl Fn(&mut String)) {
            for message in messages {
                edit(&mut message.location);
                rename(&mut message.notes, edit);
            }
        }
        let named = format!("loc({}:", terrace::ir::Attr::string(name));
        let edit = |text: &mut String| *text = text.replace("loc(\"-\":", &named);
        rename(&mut self.messages, &edit);
        if let Answer::Module { text, .. } = &mut self.answer {
            edit(text);
        }
    }
}
