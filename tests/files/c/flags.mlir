// Response files: quotes, backslashes, nesting, CRLF, and files and Terrace's own flags within them.
// RUN: echo "-D N=42 '-DTEXT=\"a  b\"' @inner"$'\r' > outer && cp %S/inputs/words.c 'a b.c'
// RUN: echo '--strict -funsigned\-char a\ b.c' > inner
// RUN: terrace cc @outer && ./a.out
// RUN: : > empty && terrace cc @empty @outer -c -o words.o && cc words.o && ./a.out
// OUT: 242 a  b
// OUT: 242 a  b

// -----

// RUN: echo @loop > loop && not terrace cc @loop 2>&1
// RUN: not terrace cc @. 2>&1
// RUN: not terrace cc @missing %S/inputs/words.c 2>&1 | grep -c '@missing: No such file'
// OUT: error: too many response files: does 'loop' name itself?
// OUT: error: the response file '.' is a folder
// OUT: 1

// -----

// More than a command line holds is passed on in a response file again.
// RUN: folder="$(echo 'a"b'{10..45})" && mkdir "$folder" && cc -c -x c /dev/null -o "$folder/empty.o" && ar rc "$folder/empty.a" "$folder/empty.o"
// RUN: yes "'$(echo a*/empty.a)'" | head -12000 > many || test -s many
// RUN: terrace cc --strict %S/inputs/words.c @many && ./a.out
// OUT: -55 none

// -----

// Values in the next word, and long forms.
// RUN: echo '#define TEXT "text"' > text.c
// RUN: terrace cc --strict --include text.c --define-macro N=2 --unsigned-char --param max-unroll-times=2 -Xlinker -S \
// RUN:   -z now -A 'system(x)' -imultilib x --std c11 --output=b.out %S/inputs/words.c && ./b.out
// RUN: terrace cc --strict --compile --include=text.c -dumpbase-ext .c --output words.o %S/inputs/words.c && cc words.o && ./a.out
// RUN: TERRACE_CC=clang-22 terrace cc --strict -Werror -target x86_64-linux-gnu --target=x86_64-linux-gnu -mllvm -inline-threshold=9 \
// RUN:   -Xclang -fno-pch-timestamp -Wa,--noexecstack -fuse-ld=bfd %S/inputs/words.c && ./a.out
// OUT: 202 text
// OUT: -55 text
// OUT: -55 none

// -----

// RUN: TERRACE_CC=clang-22 terrace cc -emit-llvm -c %S/inputs/words.c 2> log && clang-22 words.bc && ./a.out
// RUN: TERRACE_CC=clang-22 terrace cc -emit-llvm -S %S/inputs/words.c 2> log && clang-22 words.ll && ./a.out
// CHECK: -55 none

// -----

// RUN: for flag in -fsanitize=address -mcmodel=large -fpack-struct=2 -fno-builtin-sqrt -mno-sse2 -fshort-wchar --coverage; do \
// RUN:   not terrace cc --strict $flag -c %S/inputs/words.c 2>&1 | grep -o 'Terrace makes no code.*'; done
// RUN: not env TERRACE_CC=clang-22 terrace cc --strict --target=aarch64-linux-gnu -DFACTOR=3 -c %S/inputs/scale.c 2>&1 | grep -o 'Terrace makes.*'
// RUN: terrace cc --strict -ftrapv -fno-trapv -m32 -m64 -mcmodel=medium -mfpmath=sse -fno-builtin-memcmp -mno-red-zone -c %S/inputs/words.c
// RUN: terrace cc --strict -fno-builtin-exit -fsanitize=undefined,address -fno-sanitize=address -fno-sanitize=undefined -c %S/inputs/words.c
// RUN: ! terrace cc --strict -fsanitize=undefined,address -fno-sanitize=undefined -c %S/inputs/words.c 2> /dev/null
// OUT: Terrace makes no code for '-fsanitize=address'
// OUT: Terrace makes no code for '-mcmodel=large'
// OUT: Terrace makes no code for '-fpack-struct=2'
// OUT: Terrace makes no code for '-fno-builtin-sqrt'
// OUT: Terrace makes no code for floats outside the SSE registers
// OUT: Terrace makes no code for a short wchar_t
// OUT: Terrace makes no code for '--coverage'
// OUT: Terrace makes no code for a target other than x86-64

// -----

// RUN: terrace cc --strict -fcf-protection -DFACTOR=3 -c %S/inputs/scale.c && readelf -n scale.o && objdump -d scale.o
// RUN: terrace cc --strict -fcf-protection -DFACTOR=3 -S %S/inputs/scale.c && cc -r scale.s -o s.o && readelf -n s.o && objdump -d s.o
// CHECK: x86 feature: IBT, SHSTK
// CHECK: <terrace_{{.*}}>:
// CHECK-NEXT: endbr64

// -----

// AVX-512 takes all four of its parts, and a preference narrows the vectors.
// RUN: widest() { terrace cc --strict -O3 "$@" -S %S/inputs/widths.c -o - | grep -o '%[xyz]mm' | sort | tail -1; }; \
// RUN:   widest -march=x86-64-v4; widest -march=icelake-server -mprefer-vector-width=256; \
// RUN:   widest -march=x86-64-v4 -mno-avx512bw; widest -mavx512vl -mavx512bw -mavx512dq -mfma; \
// RUN:   widest -march=x86-64-v3 -mprefer-vector-width=128
// OUT: %zmm
// OUT: %ymm
// OUT: %ymm
// OUT: %zmm
// OUT: %xmm

// -----

// Code in a file is for any x86-64, unless a flag asks for more.
// RUN: terrace cc -O3 -DFACTOR=3 %S/inputs/{main,scale}.c && qemu-x86_64 -cpu qemu64 ./a.out
// RUN: terrace cc -O3 -mtune=native -DFACTOR=3 %S/inputs/{main,scale}.c && qemu-x86_64 -cpu qemu64 ./a.out
// RUN: terrace cc -O3 -march=haswell -mno-avx -mno-bmi -mno-bmi2 -mno-lzcnt -mno-movbe -DFACTOR=3 %S/inputs/{main,scale}.c && qemu-x86_64 -cpu Nehalem ./a.out
// RUN: terrace compile -O3 -DFACTOR=3 %S/inputs/scale.c -o scale.o && cc scale.o %S/inputs/main.c && qemu-x86_64 -cpu qemu64 ./a.out
// CHECK: 34

// -----

// Without -O the system compiler uses no vectors, so these are the region's.
// RUN: terrace cc -DFACTOR=3 -mavx2 -mfma -ffp-contract=fast -S -o - %S/inputs/scale.c | FileCheck %s --check-prefix=FMA
// RUN: terrace cc -DFACTOR=3 -march=skylake -ffp-contract=fast -S -o - %S/inputs/scale.c | FileCheck %s --check-prefix=FMA
// RUN: terrace cc -DFACTOR=3 -mavx2 -ffp-contract=fast -S -o - %S/inputs/scale.c | FileCheck %s --check-prefix=AVX2
// FMA: vfmadd{{.*}}ymm
// AVX2-NOT: vfmadd
// AVX2: vmulpd{{.*}}ymm
// AVX2-NOT: vfmadd
