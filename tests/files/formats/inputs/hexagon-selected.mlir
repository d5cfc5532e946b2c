module {
  cfg.global "private" constant @weights size 16 align 4 = dense<[3, -1, 4, 2]> : tensor<4xi32>
  func.func @smooth(%arg0: index, %arg1: !cfg.ptr, %arg2: !cfg.ptr, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index) attributes {no_inline} {
    %0:6 = hexagon.entry _:r0, _:r1, _:r2, _:r3, _:r4, _:r5
    %1 = hexagon.set _, @weights
    %2 = hexagon.cmp_gt_i _, %0#0, 1
    hexagon.jump_if %2, ^bb1, ^bb5
  ^bb1:
    %3 = hexagon.add_i _, %0#2, 4
    %4 = hexagon.set _, 1
    hexagon.jump ^bb2(%4 : !hexagon.word)
  ^bb2(%5: !hexagon.word):
    %6 = hexagon.add_asl _, %3, %5, 5
    %7 = hexagon.set _, 1
    hexagon.loop_i 0, 7
    hexagon.jump ^bb3(%7, %6 : !hexagon.word, !hexagon.word)
  ^bb3(%8: !hexagon.word, %9: !hexagon.word):
    %10 = hexagon.load_w _, %9, -32
    %11 = hexagon.load_w _, %9, -4
    %12 = hexagon.and_i _, %8, 3
    %13 = hexagon.load_w_indexed _, %1, %12, 2 {global = "weights"}
    %14 = hexagon.mpy_acc _, %10, %13, %11
    hexagon.store_w %9, 0, %14
    %15 = hexagon.add_i _, %8, 1
    %16 = hexagon.add_i _, %9, 4
    hexagon.end_loop 0, ^bb3(%15, %16 : !hexagon.word, !hexagon.word), ^bb4
  ^bb4:
    %17 = hexagon.add_i _, %5, 1
    %18 = hexagon.cmp_gt _, %0#0, %17
    hexagon.jump_if %18, ^bb2(%17 : !hexagon.word), ^bb5
  ^bb5:
    hexagon.return()
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline} {
    %0:2 = hexagon.entry _:r0, _:r1
    %1 = hexagon.cmp_gt _, %0#1, %0#0
    %2 = hexagon.sub_if %1, _, %0#0, %0#1 {negated}
    %3 = hexagon.add_if %1, _, %0#0, %0#1, %2
    hexagon.return %3:r0
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline} {
    %0 = hexagon.entry _:r0
    %1 = hexagon.w_to_sf _, %0
    %2 = hexagon.set _, -1065353216
    %3 = hexagon.sf_mpy _, %1, %2
    %4 = hexagon.clear_bit _, %3, 31
    %5 = hexagon.sf_to_w _, %4
    hexagon.return %5:r0
  }
  func.func @main() -> i32 attributes {hexagon.locals = 312 : i64} {
    hexagon.entry()
    %0 = hexagon.add_i _, r30, locals + 0
    %1 = hexagon.add_i _, %0, 56
    %2 = hexagon.and_i _, %1, -64
    %3 = hexagon.set _, 0
    hexagon.jump ^bb1(%3 : !hexagon.word)
  ^bb1(%4: !hexagon.word):
    %5 = hexagon.add_asl _, %2, %4, 5
    %6 = hexagon.set _, 0
    hexagon.loop_i 0, 8
    hexagon.jump ^bb2(%6, %5 : !hexagon.word, !hexagon.word)
  ^bb2(%7: !hexagon.word, %8: !hexagon.word):
    %9 = hexagon.add _, %4, %7
    hexagon.store_w %8, 0, %9
    %10 = hexagon.add_i _, %7, 1
    %11 = hexagon.add_i _, %8, 4
    hexagon.end_loop 0, ^bb2(%10, %11 : !hexagon.word, !hexagon.word), ^bb3
  ^bb3:
    %12 = hexagon.add_i _, %4, 1
    %13 = hexagon.cmp_gt_i _, %12, 7
    hexagon.jump_if %13, ^bb1(%12 : !hexagon.word), ^bb4 {negated}
  ^bb4:
    %14 = hexagon.set _, 8
    %15 = hexagon.set _, 0
    %16 = hexagon.set _, 1
    hexagon.store_w r29, outgoing + 0, %14
    hexagon.store_w r29, outgoing + 4, %16
    hexagon.call @smooth, %14:r0, %2:r1, %2:r2, %15:r3, %14:r4, %14:r5
    %17 = hexagon.load_w _, %2, 116
    %18 = hexagon.load_w _, %2, 136
    %19 = hexagon.call @choose, %17:r0, %18:r1, _:r0
    %20 = hexagon.call @norm, %19:r0, _:r0
    hexagon.return %20:r0
  }
}
