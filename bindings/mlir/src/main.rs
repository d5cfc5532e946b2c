//! The `terrace-mlir` command.

// The compiler makes many small, short-lived allocations on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    terrace_mlir::main(terrace_mlir::registry())
}
