//! The resource section at the end of upstream's text, in which front ends keep large constants.
//! Terrace has no such section, so each `dense_resource` becomes a `dense` with the same bytes.

use std::borrow::Cow;
use std::collections::HashMap;

use terrace::prelude::*;

const SECTION: &str = "\n{-#\n";
const USE: &str = "dense_resource<";
/// A blob starts with its alignment, as four bytes.
const ALIGNMENT_DIGITS: usize = 8;

/// `text`, which upstream printed, with its constants in place and without the section.
pub(crate) fn inline(text: &str) -> Result<Cow<'_, str>> {
    let Some((ops, section)) = text.rsplit_once(SECTION) else {
        return Ok(text.into());
    };
    let blobs = blobs(section)?;
    let mut inlined = String::with_capacity(text.len());
    // Upstream escapes a quote in a string as `\22`, so quotes come in pairs.
    let mut rest = ops;
    let mut is_in_string = false;
    while let Some((before, after)) = rest.split_once(USE) {
        inlined += before;
        is_in_string ^= before.matches('"').count() % 2 == 1;
        let found = after
            .split_once("> : ")
            .and_then(|(key, ty)| Some((*blobs.get(key)?, ty)));
        match found {
            Some((digits, ty)) if !is_in_string => {
                inlined += &format!("dense<{}> : ", elements(digits, ty));
                rest = ty;
            }
            _ => {
                inlined += USE;
                rest = after;
            }
        }
    }
    Ok((inlined + rest).into())
}

/// The hexadecimal digits of each constant, by its key as written.
fn blobs(section: &str) -> Result<HashMap<&str, &str>> {
    let mut blobs = HashMap::new();
    let mut owner = "";
    for line in section
        .lines()
        .map(|line| line.trim().trim_end_matches(','))
    {
        let Some((key, value)) = line.rsplit_once(": ") else {
            continue;
        };
        let digits = value
            .strip_prefix("\"0x")
            .and_then(|digits| digits.strip_suffix('"')?.get(ALIGNMENT_DIGITS..));
        match digits {
            _ if value == "{" => owner = key,
            Some(digits) if owner == "builtin" => _ = blobs.insert(key, digits),
            _ => {
                let message = format_args!(
                    "the resource '{key}' of '{owner}' cannot be kept: only constants can"
                );
                return Err(Diagnostic::error(Location::Unknown, message));
            }
        }
    }
    Ok(blobs)
}

/// What goes between the brackets of `dense<>`, for the type at the start of `ty`.
fn elements(digits: &str, ty: &str) -> String {
    let is_boolean = ty
        .split(['>', ','])
        .next()
        .is_some_and(|head| head.ends_with("xi1") || head.ends_with("<i1"));
    if digits.is_empty() {
        String::new()
    } else if is_boolean {
        // A resource has a byte for each, and a `dense` a bit.
        let pack = |bytes: &[u8]| {
            bytes
                .rchunks(2)
                .fold(0_u8, |bits, byte| bits << 1 | u8::from(byte != b"00"))
        };
        let packed: String = digits
            .as_bytes()
            .chunks(16)
            .map(|bytes| format!("{:02X}", pack(bytes)))
            .collect();
        format!("\"0x{packed}\"")
    } else {
        format!("\"0x{digits}\"")
    }
}
