// The files in `inputs` are as commit 9184e13 wrote or read them. Never write them anew: they stand
// for what users have stored.

// Each dialect prints back as it was stored.
// RUN: for name in program cfg psi irdl x86 x86-selected; do \
// RUN:   terrace opt %S/inputs/$name.mlir | diff - %S/inputs/$name.mlir || exit 1; done
// RUN: for name in hexagon hexagon-selected; do \
// RUN:   terrace opt --index-width 32 %S/inputs/$name.mlir | diff - %S/inputs/$name.mlir || exit 1; done
// RUN: terrace opt %S/inputs/generic.mlir | diff - %S/inputs/program.mlir

// -----

// Above the machine dialects it still computes the same.
// RUN: terrace run %S/inputs/program.mlir
// RUN: terrace run %S/inputs/generic.mlir
// RUN: terrace run %S/inputs/cfg.mlir
// RUN: terrace run %S/inputs/psi.mlir --engine interp -p ''
// CHECK: {{^}}44{{$}}

// -----

// Selected instructions go on through the later stages.
// RUN: terrace opt %S/inputs/x86-selected.mlir -p 'x86-allocate{check},x86-frame,layout-blocks'
// CHECK-NOT: x86.entry
// CHECK: x86.ret

// -----

// RUN: terrace opt --index-width 32 %S/inputs/hexagon-selected.mlir \
// RUN:   -p 'hexagon-allocate{check},hexagon-frame,layout-blocks,hexagon-packetize'
// CHECK-NOT: hexagon.entry
// CHECK: joins

// -----

// RUN: terrace opt %s --irdl-file %S/inputs/irdl.mlir
// CHECK: "shapes.distance"
func.func @f(%p: !shapes.point<f32>) -> f32 {
  %0 = "shapes.distance"(%p, %p) : (!shapes.point<f32>, !shapes.point<f32>) -> f32
  return %0 : f32
}
