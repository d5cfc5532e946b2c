// Terrace's objects link with clang's, and compute what clang's own kernels do.
// RUN: B=%S/../../../bench/packets; \
// RUN: clang-22 --target=hexagon-unknown-linux-musl -mcpu=hexagonv67 -O1 -G0 -fno-pic -ffreestanding -c $B/*.c && \
// RUN: ld.lld-22 -static main.o kernels.o -o peer && qemu-hexagon peer >expected && \
// RUN: for level in 0 2; do \
// RUN:   terrace compile $B/kernels.mlir --target hexagon -O$level -o ours.o && \
// RUN:   terrace compile $B/kernels.mlir --target hexagon -O$level -o ours.s && \
// RUN:   bash %S/inputs/agree.sh ours.s ours.o && \
// RUN:   ld.lld-22 -static main.o ours.o -o program && qemu-hexagon program | diff - expected || exit 1; \
// RUN: done
