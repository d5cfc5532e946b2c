//! The sizes of a core's data caches.

use std::arch::x86_64::{__cpuid, __cpuid_count};

/// The KiB of the first and the second data cache of one core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    /// The first.
    pub first: u32,
    /// The second.
    pub second: u32,
}

const KNOWN: [(Caches, &[&str]); 3] = [
    (
        Caches {
            first: 32,
            second: 256,
        },
        &[
            "nehalem",
            "westmere",
            "sandybridge",
            "ivybridge",
            "haswell",
            "broadwell",
            "skylake",
        ],
    ),
    (
        Caches {
            first: 48,
            second: 1280,
        },
        &["alderlake"],
    ),
    (
        Caches {
            first: 32,
            second: 1024,
        },
        &["znver4"],
    ),
];

impl Caches {
    /// What is assumed of a processor that is named only by its level. AMD's first three Zen cores have just these.
    pub const TYPICAL: Self = Self {
        first: 32,
        second: 512,
    };

    /// Those of the processor that `name` means to [`Cpu`](super::Cpu).
    pub fn of(name: &str) -> Self {
        let known = || {
            KNOWN
                .iter()
                .find(|(_, names)| names.contains(&name))
                .map(|&(caches, _)| caches)
        };
        if name == "native" {
            Self::detect()
        } else {
            known()
        }
        .unwrap_or(Self::TYPICAL)
    }

    /// Intel and AMD list their caches in the same form, in different leaves of `cpuid`.
    fn detect() -> Option<Self> {
        const EXTENDED: u32 = 0x8000_0000;
        const HOLDS_DATA: u32 = 1;
        [4, EXTENDED + 0x1d]
            .into_iter()
            .filter(|&leaf| __cpuid(leaf & EXTENDED).eax >= leaf)
            .find_map(|leaf| {
                let kib = |level: u32| {
                    let mut caches = (0..8)
                        .map(|index| __cpuid_count(leaf, index))
                        .take_while(|it| it.eax & 0x1f != 0);
                    let cache =
                        caches.find(|it| it.eax & HOLDS_DATA != 0 && it.eax >> 5 & 7 == level)?;
                    let factors = [
                        cache.ebx >> 22,
                        cache.ebx >> 12 & 0x3ff,
                        cache.ebx & 0xfff,
                        cache.ecx,
                    ];
                    let bytes = factors.into_iter().try_fold(1u32, |all, less_one| {
                        all.checked_mul(less_one.checked_add(1)?)
                    });
                    bytes.map(|bytes| bytes >> 10).filter(|&kib| kib > 0)
                };
                Some(Self {
                    first: kib(1)?,
                    second: kib(2)?,
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_caches_are_those_that_the_c_library_reports() {
        let kib = |name| {
            let output = std::process::Command::new("getconf")
                .arg(name)
                .output()
                .unwrap();
            String::from_utf8(output.stdout)
                .unwrap()
                .trim()
                .parse::<u32>()
                .unwrap()
                >> 10
        };
        let reported = Caches {
            first: kib("LEVEL1_DCACHE_SIZE"),
            second: kib("LEVEL2_CACHE_SIZE"),
        };
        assert_eq!(Caches::of("native"), reported);
    }
}
