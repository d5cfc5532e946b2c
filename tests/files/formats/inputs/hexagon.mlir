module {
  cfg.global "private" constant @weights size 16 align 4 = dense<[3, -1, 4, 2]> : tensor<4xi32>
  func.func @smooth(%arg0: index, %arg1: !cfg.ptr, %arg2: !cfg.ptr, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index) attributes {no_inline} {
    hexagon.set r7, @weights
    hexagon.cmp_gt_i p0, r0, 1 {joins}
    hexagon.jump_if p0, ^bb3, ^bb1 {joins, negated, new}
  ^bb1:
    hexagon.add_i r14, r2, 32
    hexagon.add_i r15, r0, -1 {joins}
    hexagon.loop 0, r15
    hexagon.jump ^bb2
  ^bb2:
    hexagon.load_w r1, r14, -28
    hexagon.load_w r0, r14, 0 {joins}
    hexagon.load_w r2, r7, 4 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -24 {joins}
    hexagon.store_w r14, 4, r0
    hexagon.load_w r2, r7, 8 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -20 {joins}
    hexagon.store_w r14, 8, r0
    hexagon.load_w r2, r7, 12 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -16 {joins}
    hexagon.store_w r14, 12, r0
    hexagon.load_w r2, r7, 0 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -12 {joins}
    hexagon.store_w r14, 16, r0
    hexagon.load_w r2, r7, 4 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -8 {joins}
    hexagon.store_w r14, 20, r0
    hexagon.load_w r2, r7, 8 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.load_w r1, r14, -4 {joins}
    hexagon.store_w r14, 24, r0
    hexagon.load_w r2, r7, 12 {global = "weights"}
    hexagon.mpy_acc r0, r1, r2
    hexagon.store_w r14, 28, r0
    hexagon.add_i r14, r14, 32 {joins}
    hexagon.end_loop 0, ^bb2, ^bb3 {joins}
  ^bb3:
    hexagon.return()
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline} {
    hexagon.cmp_gt p3, r1, r0
    hexagon.sub_if p3, r0, r0, r1 {joins, negated, new}
    hexagon.add_if p3, r0, r0, r1 {joins, new}
    hexagon.return r0 {joins}
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline} {
    hexagon.w_to_sf r2, r0
    hexagon.set r4, -1065353216 {joins}
    hexagon.sf_mpy r6, r2, r4
    hexagon.clear_bit r8, r6, 31
    hexagon.sf_to_w r0, r8
    hexagon.return r0 {joins}
  }
  func.func @main() -> i32 {
    hexagon.alloc_frame 328
    hexagon.set r8, 0 {joins}
    hexagon.store_d r30, -8, r16
    hexagon.add_i r1, r30, -320 {joins}
    hexagon.add_i r3, r1, 56
    hexagon.and_i r16, r3, -64
    hexagon.jump ^bb1
  ^bb1:
    hexagon.add_asl r14, r16, r8, 5
    hexagon.set r15, 0 {joins}
    hexagon.loop_i 0, 8 {joins}
    hexagon.jump ^bb2
  ^bb2:
    hexagon.add r0, r8, r15
    hexagon.store_w_step_new r14, 4, r0 {joins}
    hexagon.add_i r15, r15, 1 {joins}
    hexagon.end_loop 0, ^bb2, ^bb3 {joins}
  ^bb3:
    hexagon.add_i r8, r8, 1
    hexagon.jump_gt_i r8, 7, ^bb1, ^bb4 {joins, negated}
  ^bb4:
    hexagon.set r5, 8
    hexagon.set r3, 0 {joins}
    hexagon.set r0, 1 {joins}
    hexagon.store_w_new r29, 0, r5 {joins}
    hexagon.store_w r29, 4, r0
    hexagon.copy r1, r16 {joins}
    hexagon.copy r2, r16 {joins}
    hexagon.copy r0, r5 {joins}
    hexagon.copy r4, r5
    hexagon.call @smooth, r0, r1, r2, r3, r4, r5 {joins}
    hexagon.load_w r0, r16, 116
    hexagon.load_w r1, r16, 136 {joins}
    hexagon.call @choose, r0, r1 {joins}
    hexagon.call @norm, r0
    hexagon.load_d r16, r30, -8
    hexagon.dealloc_return r0 {joins}
  }
}
