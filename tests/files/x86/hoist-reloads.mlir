// The first slot goes to a register that is neither used in the loop nor alive across it. The second is written there.
// RUN: terrace opt %s --x86-hoist-reloads
// CHECK: x86.mov rbx, qword [spills]
// CHECK-NEXT: x86.jmp
// CHECK: x86.mov rcx, rbx
// CHECK: x86.mov rcx, qword [spills + 8]
func.func @f() {
  x86.entry implicit rdi, implicit rdx
  x86.mov qword [spills], rdi
  x86.mov qword [spills + 8], rdi
  x86.zero eax
  x86.jmp ^loop
^loop:
  x86.mov rcx, qword [spills]
  x86.add rax, rax, rcx
  x86.mov rcx, qword [spills + 8]
  x86.mov qword [spills + 8], rax
  x86.cmp rax, rcx
  x86.j if l, ^loop, ^done
^done:
  x86.add rax, rax, rdx
  x86.ret implicit rax
}
