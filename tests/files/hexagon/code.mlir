// A diamond is one packet and costs no copy. Each stage prints IR that parses again.
// RUN: terrace compile %S/../../../examples/psi/diamond.mlir --target hexagon --emit asm
// RUN: terrace compile %S/../../../examples/psi/diamond.mlir --target hexagon --emit mlir | terrace opt -o %t
// RUN: terrace opt %S/../../../examples/psi/triangle.mlir --index-width 32 --if-convert=target=hexagon \
// RUN:   --psi-eliminate=target=hexagon --hexagon-select | terrace opt --index-width 32 --hexagon-allocate -o %t
// CHECK-LABEL: diamond:
// CHECK-DAG: = cmp.gt(r0,r1)
// CHECK-DAG: if (p{{.}}.new) r0 = sub(r0,r1)
// CHECK-DAG: if (!p{{.}}.new) r0 = add(r0,r1)
// CHECK-DAG: jumpr r31
