//! Rewrites mlir-opt's spellings into ones that the argument parser knows.
//!
//! Long flags may have one dash. In `opt`, a pass given as a flag and a level become pieces of `--pass-pipeline`, which
//! keeps them in the order in which they were written.

use std::ffi::OsString;

use clap::{Arg, Command};
use terrace_ir::{Registry, did_you_mean};

use super::{Outcome, Stop};

pub(super) fn normalize(
    arguments: Vec<OsString>,
    mut root: Command,
    registry: &Registry,
) -> Outcome<Vec<OsString>> {
    root.build();
    // The flags of `cc` are the C compiler's.
    let command = arguments
        .get(1)
        .filter(|&name| name != "cc")
        .and_then(|name| root.find_subcommand(name));
    let Some(command) = command else {
        return Ok(arguments);
    };
    let passes = (command.get_name() == "opt").then_some(registry);
    let mut rest = arguments.into_iter();
    let mut normal: Vec<OsString> = rest.by_ref().take(2).collect();
    while let Some(argument) = rest.next() {
        let Some(text) = argument
            .to_str()
            .filter(|text| text.starts_with('-') && text.len() > 1)
        else {
            normal.push(argument);
            continue;
        };
        let bare = text.strip_prefix("--").unwrap_or(&text[1..]);
        let (name, value) = bare
            .split_once('=')
            .map_or((bare, None), |(name, value)| (name, Some(value)));
        let is_called = |flag: &&Arg| {
            flag.get_long() == Some(name)
                || flag
                    .get_all_aliases()
                    .is_some_and(|all| all.contains(&name))
        };
        if text == "--" {
            normal.push(argument);
            normal.extend(rest.by_ref());
        } else if command.get_arguments().any(|flag| is_called(&flag)) {
            normal.push(format!("--{bare}").into());
        } else if passes.is_some_and(|passes| passes.pass(name).is_some()) {
            normal.push(piece(name, value));
        } else if let Some(level) = text.strip_prefix("-O").filter(|_| passes.is_some()) {
            let level = if level.is_empty() {
                rest.next().unwrap_or_default()
            } else {
                level.into()
            };
            normal.push(piece(
                "optimize",
                Some(&format!("level={}", level.display())),
            ));
        } else if let Some(passes) = passes.filter(|_| is_unknown(text, name, command)) {
            let known = passes
                .passes()
                .map(|pass| pass.name)
                .chain(command.get_arguments().filter_map(Arg::get_long));
            let hint = did_you_mean(name, known.collect::<Vec<_>>());
            return Err(
                Stop::Usage.because(format_args!("there is no flag or pass '{name}'{hint}"))
            );
        } else {
            normal.push(argument);
        }
    }
    Ok(normal)
}

fn piece(pass: &str, options: Option<&str>) -> OsString {
    let options = options
        .map(|options| format!("{{{options}}}"))
        .unwrap_or_default();
    format!("--pass-pipeline={pass}{options}").into()
}

/// Whether a flag that is not a known long one is not a short one either, with or without its value attached.
fn is_unknown(text: &str, name: &str, command: &Command) -> bool {
    let mut shorts = command.get_arguments().filter_map(Arg::get_short);
    text.starts_with("--") || !shorts.any(|short| name.starts_with(short))
}
