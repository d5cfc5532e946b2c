//! Failures of which upstream makes no diagnostic.

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// Upstream's complaint about a pipeline string.
    #[error("{}", gist(.0))]
    BadPipeline(String),
    #[error("there is no caller")]
    NoCaller,
    #[error("LLVM cannot compile the module")]
    CannotCompile,
    #[error("LLVM cannot link the program")]
    CannotLink,
}

/// Upstream's complaint on one line, without its quotation of the text.
fn gist(complaint: &str) -> String {
    let line = complaint.lines().next().unwrap_or_default();
    line.split_once("error: ")
        .map_or(line, |(_, rest)| rest)
        .to_owned()
}
