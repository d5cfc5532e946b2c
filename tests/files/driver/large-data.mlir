// A constant of more than 100 elements is printed as its bytes, which mlir-opt reads as the same numbers.
// RUN: for type in i8 i16 i32 i64 index i7 i24; do \
// RUN:   echo "memref.global @w : memref<120x$type> = dense<[$(seq -s, -60 59)]>" > in.mlir && \
// RUN:   terrace opt in.mlir | terrace opt | mlir-opt-22 | cmp - <(mlir-opt-22 in.mlir) || exit; done
// RUN: echo "memref.global @w : memref<101xf32> = dense<[$(seq -s, -f %.1f 1 101)]>" | terrace opt
// CHECK: dense<"0x0000803F00000040

// -----

// Large data has a section of its own in an object.
// RUN: data="dense<[$(seq -s, 0 39999)]>" && \
// RUN:   { echo "memref.global constant @fixed : memref<40000xi32> = $data"; \
// RUN:     echo "memref.global @changing : memref<40000xi32> = $data"; } > in.mlir
// RUN: echo 'extern int fixed[], changing[]; int main(void) { changing[7] += 2; __builtin_printf("%d %d\n", fixed[39999], changing[7]); }' > main.c
// RUN: terrace compile in.mlir -o in.o && cc main.c in.o && ./a.out
// RUN: terrace compile in.mlir -o in.s && cc main.c in.s && ./a.out
// CHECK: 39999 9

// -----

// The text of a large file is dropped after parsing, and read again for a message.
// RUN: { echo 'func.func private @main()'; head -c 17000000 /dev/zero | tr '\0' ' '; } > in.mlir && not terrace run in.mlir 2>&1
// CHECK: in.mlir:1:1: error: 'main' is only declared
// CHECK-NEXT: func.func private @main()
