//! Keeping OpenMP loops from waiting for workers that a `fork` has left behind.
//!
//! This is the test that `convert-fork-to-openmp` builds into machine code, whose source gives the
//! reasons. It declares the C library's functions under other names, so that it needs no header and
//! clashes with none.

/// The clause for a `#pragma omp parallel`.
pub(super) const CLAUSE: &str = "if (parallel: TERRACE_HAS_WORKERS)";

pub(super) const DEFINITION: &str = r#"#ifndef TERRACE_HAS_WORKERS
#if defined _OPENMP && defined __linux__
/* The thread that calls fork loses its OpenMP workers, and has to run loops alone. */
extern int terrace_getpid(void) __asm__("getpid");
extern int terrace_gettid(void) __asm__("gettid");
extern int terrace_pthread_once(int *, void (*)(void)) __asm__("pthread_once");
static int terrace_once, terrace_owner;
/* Meanwhile, glibc keeps a count of earlier forks in the upper bits of the control word. */
static void terrace_note_owner(void) { terrace_owner = terrace_once > 3 ? 0 : terrace_getpid(); }
__attribute__((__unused__)) static int terrace_has_workers(void) {
  int process = terrace_getpid();
  terrace_pthread_once(&terrace_once, terrace_note_owner);
  return process == terrace_owner || process != terrace_gettid();
}
#define TERRACE_HAS_WORKERS terrace_has_workers()
#else
#define TERRACE_HAS_WORKERS 1
#endif
#endif
"#;
