// Code that doubles with each level would not finish, and malformed code is no crash.
// RUN: ulimit -v 2000000 && for shape in isnan chain hash bounds typeof typedef braces; do \
// RUN:   bash %S/inputs/growth.sh $shape >$shape.i && terrace opt $shape.i -o $shape.mlir 2>/dev/null \
// RUN:   && test $(wc -c <$shape.mlir) -lt 1000000 && echo $shape || exit 1; done
// CHECK: braces

// -----

// A chain of views and choices stays short in C.
// RUN: bash %S/inputs/growth.sh views >%t && terrace compile %t -O0 -o views.c && cc -c views.c && wc -c <views.c
// CHECK: {{^[0-9]{4,5}$}}

// -----

// At the end of the range, the bound cannot take the counter's term.
// RUN: bash %S/inputs/growth.sh wide >wide.c && terrace cc wide.c 2>&1 && ./a.out || echo $?
// CHECK: its condition adds to a counter of 64 bits
// CHECK: {{^}}5{{$}}
