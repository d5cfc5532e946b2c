module {
  cfg.global "private" constant @weights size 16 align 4 = dense<[3, -1, 4, 2]> : tensor<4xi32>
  func.func @smooth(%arg0: index, %arg1: !cfg.ptr, %arg2: !cfg.ptr, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index) attributes {no_inline, x86.cpu = "x86-64-v3"} {
    %0:6 = x86.entry implicit _:rdi, implicit _:rsi, implicit _:rdx, implicit _:rcx, implicit _:r8, implicit _:r9
    %1 = x86.address _:q, @weights
    x86.cmp %0#0:q, 1
    x86.j if g, ^bb1, ^bb5
  ^bb1:
    %2 = x86.add _:q, %0#2:q, 4
    %3 = x86.mov _:d, 1
    x86.jmp ^bb2(%3 : !x86.gpr)
  ^bb2(%4: !x86.gpr):
    %5 = x86.shl _:q, %4:q, 5
    %6 = x86.add _:q, %5:q, %2:q
    %7 = x86.mov _:d, 1
    x86.jmp ^bb3(%7, %6 : !x86.gpr, !x86.gpr)
  ^bb3(%8: !x86.gpr, %9: !x86.gpr):
    %10 = x86.mov _:d, dword [%9 + -32]
    %11 = x86.and _:q, %8:q, 3
    %12 = x86.imul _:d, %10:d, dword [%1 + %11*4]
    %13 = x86.add _:d, %12:d, dword [%9 + -4]
    x86.mov dword [%9], %13:d
    %14 = x86.add _:q, %8:q, 1
    %15 = x86.add _:q, %9:q, 4
    x86.cmp %14:q, 8
    x86.j if l, ^bb3(%14, %15 : !x86.gpr, !x86.gpr), ^bb4
  ^bb4:
    %16 = x86.add _:q, %4:q, 1
    x86.cmp %16:q, %0#0:q
    x86.j if l, ^bb2(%16 : !x86.gpr), ^bb5
  ^bb5:
    x86.ret()
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline, x86.cpu = "x86-64-v3"} {
    %0:2 = x86.entry implicit _:edi, implicit _:esi
    x86.cmp %0#0:d, %0#1:d
    x86.j if l, ^bb1, ^bb2
  ^bb1:
    %1 = x86.lea _:d, qword [%0#0 + %0#1*1]
    x86.jmp ^bb3(%1 : !x86.gpr)
  ^bb2:
    %2 = x86.sub _:d, %0#0:d, %0#1:d
    x86.jmp ^bb3(%2 : !x86.gpr)
  ^bb3(%3: !x86.gpr):
    x86.ret implicit %3:rax
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline, x86.cpu = "x86-64-v3"} {
    %0 = x86.entry implicit _:edi
    %1 = x86.zero _:x
    %2 = x86.cvtsi2ss _:x, %1:x, %0:d
    %3 = x86.vbroadcastss _:x, %2:x
    %4 = x86.mulps _:x, %3:x, xmmword [array<i64: -4611686017362034688, -4575657220351459328>]
    %5 = x86.andps _:x, %4:x, xmmword [array<i64: 9223372034707292159, 9223372034707292159>]
    %6 = x86.pshufd _:x, %5:x, 3
    %7 = x86.cvttss2si _:q, %6:x
    x86.ret implicit %7:rax
  }
  func.func @main() -> i32 attributes {x86.cpu = "x86-64-v3", x86.locals = 304 : i64} {
    x86.entry()
    %0 = x86.lea _:q, qword [locals]
    %1 = x86.add _:q, %0:q, 63
    %2 = x86.and _:q, %1:q, -64
    %3 = x86.zero _:d
    x86.jmp ^bb1(%3 : !x86.gpr)
  ^bb1(%4: !x86.gpr):
    %5 = x86.shl _:q, %4:q, 5
    %6 = x86.add _:q, %5:q, %2:q
    %7 = x86.zero _:d
    x86.jmp ^bb2(%7, %6 : !x86.gpr, !x86.gpr)
  ^bb2(%8: !x86.gpr, %9: !x86.gpr):
    %10 = x86.lea _:q, qword [%4 + %8*1]
    x86.mov dword [%9], %10:d
    %11 = x86.add _:q, %8:q, 1
    %12 = x86.add _:q, %9:q, 4
    x86.cmp %11:q, 8
    x86.j if l, ^bb2(%11, %12 : !x86.gpr, !x86.gpr), ^bb3
  ^bb3:
    %13 = x86.add _:q, %4:q, 1
    x86.cmp %13:q, 8
    x86.j if l, ^bb1(%13 : !x86.gpr), ^bb4
  ^bb4:
    %14 = x86.mov _:d, 8
    %15 = x86.zero _:d
    %16 = x86.mov _:d, 8
    %17 = x86.mov _:d, 8
    %18 = x86.mov _:d, 8
    x86.mov qword [outgoing], %18:q
    %19 = x86.mov _:d, 1
    x86.mov qword [outgoing + 8], %19:q
    x86.call implicit %14:rdi, implicit %2:rsi, implicit %2:rdx, implicit %15:rcx, implicit %16:r8, implicit %17:r9, @smooth
    %20 = x86.mov _:d, dword [%2 + 116]
    %21 = x86.mov _:d, dword [%2 + 136]
    %22 = x86.call implicit %20:edi, implicit %21:esi, @choose, implicit _:rax
    %23 = x86.call implicit %22:edi, @norm, implicit _:rax
    x86.ret implicit %23:rax
  }
}
