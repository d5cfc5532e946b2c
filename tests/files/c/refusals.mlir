// What cannot be taken is named, and still runs.
// RUN: terrace cc -O3 -w %S/inputs/refused.c -o program 2>&1 && ./program
// CHECK: refused.c:11:3: warning: cannot take 'do': a loop has to test its counter
// CHECK-NEXT: do a[i++] = 1;
// CHECK: refused.c:14:37: warning: cannot take 'points': it is a struct
// CHECK: refused.c:17:33: warning: cannot take the call of 'sqrt'
// CHECK: refused.c:20:17: warning: cannot take this jump
// CHECK: refused.c:23:3: warning: cannot take this 'for' loop: its bound reads 'n', which the loop may change
// CHECK: refused.c:26:3: warning: cannot take this 'for' loop: its body changes the counter
// CHECK: refused.c:29:11: warning: cannot take 'port': it is volatile
// CHECK: refused.c:33:3: warning: cannot take 'rows': it is an array of pointers
// CHECK-NOT: refused.c:36
// CHECK: warning: cannot take
// CHECK: 12 6 14 4

// -----

// RUN: not terrace cc --strict -w -c %S/inputs/refused.c -o program.o 2>&1 && test ! -e program.o
// RUN: not terrace compile --strict %S/inputs/refused.c --emit c 2>&1
// CHECK: refused.c:11:3: error: cannot take 'do'

// -----

// RUN: printf 'void f(int *a) {\n#pragma scop\n a[0] = 1;\n#pragma endscop\n  a = missing;\n}\n' > bad.c
// RUN: not terrace cc -c bad.c 2>&1
// CHECK: bad.c:5:{{.*}}missing

// -----

// RUN: cp %S/inputs/scale.c . && not terrace compile scale.c -DFACTOR=2 -o ./scale.c 2>&1 && cmp scale.c %S/inputs/scale.c
// CHECK: the output would overwrite the input
