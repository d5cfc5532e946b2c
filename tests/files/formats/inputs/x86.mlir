module {
  cfg.global "private" constant @weights size 16 align 4 = dense<[3, -1, 4, 2]> : tensor<4xi32>
  func.func @smooth(%arg0: index, %arg1: !cfg.ptr, %arg2: !cfg.ptr, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index) attributes {no_inline, x86.cpu = "x86-64"} {
    x86.address r8, @weights
    x86.cmp rdi, 1
    x86.j if g, ^bb1, ^bb5
  ^bb1:
    x86.add rdx, rdx, 4
    x86.mov eax, 1
    x86.jmp ^bb2
  ^bb2:
    x86.mov rcx, rax
    x86.shl rcx, rcx, 5
    x86.add rcx, rcx, rdx
    x86.mov esi, 1
    x86.jmp ^bb3
  ^bb3:
    x86.mov r9d, dword [rcx + -32]
    x86.mov r10, rsi
    x86.and r10, r10, 3
    x86.imul r9d, r9d, dword [r8 + r10*4]
    x86.add r9d, r9d, dword [rcx + -4]
    x86.mov dword [rcx], r9d
    x86.add rsi, rsi, 1
    x86.add rcx, rcx, 4
    x86.cmp rsi, 8
    x86.j if l, ^bb3, ^bb4
  ^bb4:
    x86.add rax, rax, 1
    x86.cmp rax, rdi
    x86.j if l, ^bb2, ^bb5
  ^bb5:
    x86.ret()
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline, x86.cpu = "x86-64"} {
    x86.cmp edi, esi
    x86.j if l, ^bb1, ^bb2
  ^bb1:
    x86.lea eax, qword [rdi + rsi*1]
    x86.jmp ^bb3
  ^bb2:
    x86.sub edi, edi, esi
    x86.mov rax, rdi
    x86.jmp ^bb3
  ^bb3:
    x86.ret implicit rax
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline, x86.cpu = "x86-64"} {
    x86.zero xmm3
    x86.cvtsi2ss xmm3, xmm3, edi
    x86.pshufd xmm8, xmm3, 0
    x86.mulps xmm8, xmm8, xmmword [array<i64: -4611686017362034688, -4575657220351459328>]
    x86.andps xmm8, xmm8, xmmword [array<i64: 9223372034707292159, 9223372034707292159>]
    x86.pshufd xmm12, xmm8, 3
    x86.cvttss2si rax, xmm12
    x86.ret implicit rax
  }
  func.func @main() -> i32 attributes {x86.cpu = "x86-64"} {
    x86.push rbx
    x86.sub rsp, rsp, 320
    x86.lea rbx, qword [rsp + 16]
    x86.add rbx, rbx, 63
    x86.and rbx, rbx, -64
    x86.zero eax
    x86.jmp ^bb1
  ^bb1:
    x86.mov rcx, rax
    x86.shl rcx, rcx, 5
    x86.add rcx, rcx, rbx
    x86.zero edx
    x86.jmp ^bb2
  ^bb2:
    x86.lea rsi, qword [rax + rdx*1]
    x86.mov dword [rcx], esi
    x86.add rdx, rdx, 1
    x86.add rcx, rcx, 4
    x86.cmp rdx, 8
    x86.j if l, ^bb2, ^bb3
  ^bb3:
    x86.add rax, rax, 1
    x86.cmp rax, 8
    x86.j if l, ^bb1, ^bb4
  ^bb4:
    x86.mov edi, 8
    x86.zero ecx
    x86.mov r8d, 8
    x86.mov r9d, 8
    x86.mov eax, 8
    x86.mov qword [rsp], rax
    x86.mov eax, 1
    x86.mov qword [rsp + 8], rax
    x86.mov rdx, rbx
    x86.mov rsi, rbx
    x86.call implicit rdi, implicit rsi, implicit rdx, implicit rcx, implicit r8, implicit r9, @smooth
    x86.mov edi, dword [rbx + 116]
    x86.mov esi, dword [rbx + 136]
    x86.call implicit edi, implicit esi, @choose, implicit rax
    x86.mov rdi, rax
    x86.call implicit edi, @norm, implicit rax
    x86.add rsp, rsp, 320
    x86.pop rbx
    x86.ret implicit rax
  }
}
