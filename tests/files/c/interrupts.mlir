// A signal ends the command in each step. The old output stays, no other file is left, and no process.
// RUN: mkdir tmp out && echo old > out/words.o && echo old > out/words
// RUN: export TMPDIR=$PWD/tmp TERRACE_CC=%S/inputs/interrupt.sh && \
// RUN:   try() { env --default-signal SIGNAL=$1 STEP="$2" terrace "${@:3}" %S/inputs/words.c & wait $! 2> log; \
// RUN:     echo $? $(ls -A tmp) $(ls -A out) $(cat out/*) $(grep -s '^State:.[RS]' /proc/$(cat sleeper)/status); } && \
// RUN:   try TERM '* -c *' cc -c -o out/words.o; try HUP '* -r *' cc -c -o out/words.o; try INT '* -c *' cc -c -o out/new.o; \
// RUN:   try INT '* out/words *' cc -o out/words; try TERM '* -r *' compile -o out/words.o
// OUT: 143 words words.o old old
// OUT: 129 words words.o old old
// OUT: 130 words words.o old old
// OUT: 130 words words.o old old
// OUT: 143 words words.o old old

// -----

// RUN: IGNORED=1 SIGNAL=HUP STEP='* -r *' TERRACE_CC=%S/inputs/interrupt.sh nohup terrace cc %S/inputs/words.c && ./a.out
// OUT: -55 none

// -----

// RUN: mkdir tmp && echo 'module {}' > in.mlir
// RUN: TMPDIR=$PWD/tmp terrace reduce in.mlir --test 'kill $PPID; sleep 60; :' & wait $! 2> log; echo $? $(ls -A tmp)
// OUT: 143

// -----

// A link that fails leaves the old program too.
// RUN: echo old > program && not terrace cc %S/inputs/words.c -lmissing -o program 2> log && cat program && ls -A
// CHECK: old
// CHECK-NOT: .terrace
