#!/bin/bash
# growth.sh SHAPE
# Prints a small file that repeats one thing, with $i for the number of the repeat and $h for the one before.
repeat() {
    for ((i = 1; i <= $1; i++)); do
        line=${2//\$i/$i}
        echo "${line//\$h/$((i - 1))}"
    done
}
region() {
    printf 'int f(int i0, double *a, long *b) { int s = 0;\n#pragma scop\n%s\n#pragma endscop\nreturn s; }\n' "$1"
}
case $1 in
isnan) region "s = $(repeat 40 '__builtin_isnan((double)') a[0] $(repeat 40 ')');" ;;
chain) region "for (int i = 0; i < i0; i++) $(repeat 40 'if (i != $i && i != 2 * $i + i0 || i > 99) a[i] = $i; else') ;" ;;
hash) region "for (int i = 0; i < i0; i++) { s = i; $(repeat 40 's = (s >> 1) + (s & 3);') a[i] = s; }" ;;
bounds) region "$(repeat 30 'for (int i$i = 0; i$i < (i$h >> 1) + (i$h >> 2); i$i++)') a[i30] = 1;" ;;
typeof) repeat 60 'typeof(typeof)' ;;
typedef) echo 'typedef int t0;' && repeat 300 "typedef t\$h $(printf '*%.0s' {1..900})t\$i;" ;;
braces) printf 'void f() int a;\n#pragma scop\nint b = 1;\n#pragma endscop\n' ;;
wide)
    region 'for (long i = 0; i - 1 < b[0] && i < 5; i++) s++;'
    echo 'int main(void) { return f(0, 0, &(long){__LONG_MAX__}); }'
    ;;
views)
    type='memref<?xf32, strided<[?], offset: ?>>'
    echo "func.func @f(%m0: $type, %n: index, %c: i1) -> $type {"
    repeat 40 "%v\$i = memref.subview %m\$h[%n] [%n] [%n] : $type to $type %m\$i = arith.select %c, %v\$i, %m\$h : $type"
    echo "return %m40 : $type }"
    ;;
esac
