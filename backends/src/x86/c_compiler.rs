//! What the macros and flags of gcc and clang say of an x86 processor.

use terrace_ir::Keyword;
use terrace_ir::target::CCompiler;

use super::target::{BRANCH_TRACKING, SHADOW_STACK};
use super::{Cpu, Feature};

/// The processor with the instructions that `compiler` may use.
pub(super) fn processor(compiler: &dyn CCompiler) -> Cpu {
    // The macro for `sse4.2` is `__SSE4_2__`.
    let is_defined = |part: &&str| {
        let name = format!("__{}__", part.to_uppercase().replace('.', "_"));
        compiler.macro_value(&name).is_some()
    };
    Cpu::with_available(|feature| feature.parts().iter().all(is_defined))
}

/// The features for `-fcf-protection`, `-mtune` and `-mprefer-vector-width`.
pub(super) fn preferences(compiler: &dyn CCompiler) -> Vec<&'static str> {
    let mut features = Vec::new();
    let protection = compiler.macro_value("__CET__");
    let bits: u32 = protection.and_then(|bits| bits.parse().ok()).unwrap_or(0);
    for (bit, feature) in [(1, BRANCH_TRACKING), (2, SHADOW_STACK)] {
        if bits & bit != 0 {
            features.push(feature);
        }
    }
    if let Some(Ok(tuned)) = compiler.tuned_processor().map(str::parse::<Cpu>) {
        let hints = tuned.features().filter(|feature| feature.is_tuning());
        features.extend(hints.map(Feature::keyword));
    }
    match compiler.flag_value("-mprefer-vector-width=") {
        Some("128") => features.push(Feature::Prefer128.keyword()),
        Some("256") => features.push(Feature::Prefer256.keyword()),
        _ => {}
    }
    features
}
