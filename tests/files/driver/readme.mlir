// Each command of the README works as it is written.
// RUN: cp -r %S/../../../examples . && sed -n 's|^\./dev run |terrace run |; /^terrace /p' %S/../../../README.md >commands \
// RUN:   && test $(wc -l <commands) -ge 5 && bash -e commands
// CHECK: func.func @matmul
// CHECK: .globl matmul
// CHECK: trace 540044
