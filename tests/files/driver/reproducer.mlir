// The reproducer holds the one pass that failed and the IR that went into it, and its command fails in the same way.
// RUN: not terrace opt %s --dce --convert-to-cfg --cse --reproducer='failed pass.mlir' 2>%t && cat %t 'failed pass.mlir'
// RUN: eval "not $(sed -n 's/.*run: //p' %t)" 2>&1 | sed -n 1p
// OUT: reproducer.mlir:19:8: error: 'affine.apply' op has no lowering
// OUT:   %j = affine.apply affine_map<(i) -> (i + 1)>(%i)
// OUT:        ^
// OUT: note: to replay this, run: terrace opt 'failed pass.mlir' -p 'builtin.module(convert-to-cfg)'
// OUT: // RUN: terrace opt %s -p 'builtin.module(convert-to-cfg)'
// OUT: #map = affine_map<(d0) -> (d0 + 1)>
// OUT: module {
// OUT:   func.func @f(%arg0: index loc("reproducer.mlir":17:14)) -> index {
// OUT:     %0 = affine.apply #map(%arg0) loc("reproducer.mlir":19:8)
// OUT:     return %0 : index loc("reproducer.mlir":20:3)
// OUT:   } loc("reproducer.mlir":17:1)
// OUT: } loc("reproducer.mlir":0:0)
// OUT: reproducer.mlir:19:8: error: 'affine.apply' op has no lowering
func.func @f(%i: index) -> index {
  %dead = arith.addi %i, %i : index
  %j = affine.apply affine_map<(i) -> (i + 1)>(%i)
  return %j : index
}
