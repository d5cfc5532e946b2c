//! The data caches of x86 processors.

use terrace_ir::target::Caches;

use super::cpu::NATIVE;

/// The caches of the processor called `name`.
pub(super) fn of(name: &str) -> Caches {
    match name {
        NATIVE => host::caches().unwrap_or(Caches::TYPICAL),
        "nehalem" | "westmere" | "sandybridge" | "ivybridge" => Caches::new(32, 256),
        "haswell" | "broadwell" | "skylake" => Caches::new(32, 256),
        "icelake-client" | "rocketlake" => Caches::new(48, 512),
        "icelake-server" | "tigerlake" | "alderlake" => Caches::new(48, 1280),
        "raptorlake" | "meteorlake" => Caches::new(48, 2048),
        "sapphirerapids" | "emeraldrapids" | "graniterapids" => Caches::new(48, 2048),
        "skylake-avx512" | "cascadelake" | "cooperlake" | "znver4" => Caches::new(32, 1024),
        "znver5" => Caches::new(48, 1024),
        _ => Caches::TYPICAL,
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod host {
    pub(super) fn caches() -> Option<super::Caches> {
        None
    }
}

#[cfg(target_arch = "x86_64")]
mod host {
    use std::arch::x86_64::{__cpuid, __cpuid_count, CpuidResult};

    use super::Caches;

    /// The first of the extended leaves of `cpuid`.
    const EXTENDED: u32 = 0x8000_0000;
    /// Intel and AMD list their caches in the same form, in different leaves.
    const CACHE_LEAVES: [u32; 2] = [4, EXTENDED + 0x1d];
    const MAX_CACHES: u32 = 8;

    pub(super) fn caches() -> Option<Caches> {
        let exists = |&leaf: &u32| __cpuid(leaf & EXTENDED).eax >= leaf;
        let read = |leaf| Some(Caches::new(data_kib(leaf, 1)?, data_kib(leaf, 2)?));
        CACHE_LEAVES.into_iter().filter(exists).find_map(read)
    }

    /// The size of the cache for data at `level`.
    fn data_kib(leaf: u32, level: u32) -> Option<u32> {
        for index in 0..MAX_CACHES {
            let cache = __cpuid_count(leaf, index);
            let kind = cache.eax & 0x1f;
            if kind == 0 {
                break;
            }
            let holds_data = kind & 1 != 0;
            if holds_data && (cache.eax >> 5) & 7 == level {
                return Some(bytes(cache)? >> 10).filter(|&kib| kib > 0);
            }
        }
        None
    }

    /// Each factor is stored less one.
    fn bytes(cache: CpuidResult) -> Option<u32> {
        let ways = (cache.ebx >> 22) + 1;
        let partitions = ((cache.ebx >> 12) & 0x3ff) + 1;
        let line_bytes = (cache.ebx & 0xfff) + 1;
        let sets = cache.ecx.checked_add(1)?;
        (ways * partitions)
            .checked_mul(line_bytes)?
            .checked_mul(sets)
    }

    #[test]
    fn the_hosts_caches_are_those_that_the_c_library_reports() {
        let kib = |name| {
            let output = std::process::Command::new("getconf").arg(name).output();
            let text = String::from_utf8(output.unwrap().stdout).unwrap();
            text.trim().parse::<u32>().unwrap() >> 10
        };
        let reported = Caches::new(kib("LEVEL1_DCACHE_SIZE"), kib("LEVEL2_CACHE_SIZE"));
        assert_eq!(super::of("native"), reported);
    }
}
