//! Rewrites mlir-opt's spellings into ones that the argument parser knows.
//!
//! Long flags may have one dash. In `opt`, a pass given as a flag and a level become pieces of
//! `--pass-pipeline`, which keeps them in the order in which they were written.

use std::ffi::OsString;

use clap::{Arg, Command};
use terrace_ir::{Registry, did_you_mean};

use super::messages::{Outcome, Stop};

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
    let takes_passes = command.get_name() == "opt";
    let mut rest = arguments.into_iter();
    let mut normal: Vec<OsString> = rest.by_ref().take(2).collect();
    while let Some(argument) = rest.next() {
        let text = argument.to_str().unwrap_or_default();
        if !text.starts_with('-') || text == "-" {
            normal.push(argument);
            continue;
        }
        if text == "--" {
            normal.push(argument);
            normal.extend(rest);
            break;
        }
        let bare = text.strip_prefix("--").unwrap_or(&text[1..]);
        let (name, value) = match bare.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (bare, None),
        };
        if command.get_arguments().any(|flag| is_called(flag, name)) {
            normal.push(format!("--{bare}").into());
        } else if !takes_passes {
            normal.push(argument);
        } else if registry.pass(name).is_some() {
            normal.push(piece(name, value));
        } else if let Some(attached) = text.strip_prefix("-O") {
            let level = match attached {
                "" => rest.next().unwrap_or_default(),
                _ => attached.into(),
            };
            normal.push(piece(
                "optimize",
                Some(&format!("level={}", level.display())),
            ));
        } else if is_unknown(text, name, command) {
            return Err(refuse(name, command, registry));
        } else {
            normal.push(argument);
        }
    }
    Ok(normal)
}

fn is_called(flag: &Arg, name: &str) -> bool {
    flag.get_long() == Some(name) || flag.get_all_aliases().unwrap_or_default().contains(&name)
}

fn refuse(name: &str, command: &Command, registry: &Registry) -> Stop {
    let mut known: Vec<&str> = registry.passes().map(|pass| pass.name).collect();
    known.extend(command.get_arguments().filter_map(Arg::get_long));
    let hint = did_you_mean(name, known);
    Stop::Usage.because(format_args!("there is no flag or pass '{name}'{hint}"))
}

/// The flag that adds `pass` to the pipeline.
fn piece(pass: &str, options: Option<&str>) -> OsString {
    let options = options
        .map(|options| format!("{{{options}}}"))
        .unwrap_or_default();
    format!("--pass-pipeline={pass}{options}").into()
}

/// Whether a flag that is not a known long one is not a short one either, with or without its value
/// attached.
fn is_unknown(text: &str, name: &str, command: &Command) -> bool {
    let mut shorts = command.get_arguments().filter_map(Arg::get_short);
    text.starts_with("--") || !shorts.any(|short| name.starts_with(short))
}
