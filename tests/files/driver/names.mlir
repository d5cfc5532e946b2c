// Names and strings stay text in all that Terrace writes, and so does the file's own name.
// RUN: cp %s 'a b <i>é.mlir' && terrace opt 'a b <i>é.mlir' -O1 --trace-html %t -o /dev/null && ! grep -e '<u>' -e '<i>é' %t
// RUN: cp %s 'a b <i>é.mlir' && terrace schedule 'a b <i>é.mlir' --format html -o %t && ! grep -e '<u>' -e '<i>é' %t
// RUN: terrace opt %s --emit dot | FileCheck %s --check-prefix=DOT
// RUN: terrace compile %s -o %t.s && cc %t.s -o %t && { %t 2>&1 || true; }
// RUN: terrace compile %s -o %t.o && cc %t.o -o %t && { %t 2>&1 || true; }
// RUN: terrace compile %s -o %t.c && cc -trigraphs %t.c -o %t && { %t 2>&1 || true; }
// RUN: not terrace run %s 2>&1
// RUN: not terrace run %s --target hexagon 2>&1
// DOT: label="@f\"</script><u>*/ é";
// CHECK: stop "%n%s" \ ??/ */ </script><u> é
func.func private @"f\22</script><u>*/ é"(%a: memref<4xi32>, %n: i32) attributes {no_inline} {
  affine.for %i = 0 to 4 {
    affine.store %n, %a[%i] : memref<4xi32>
  }
  return
}

func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %a = memref.alloca() : memref<4xi32>
  call @"f\22</script><u>*/ é"(%a, %one) : (memref<4xi32>, i32) -> ()
  %found = affine.load %a[2] : memref<4xi32>
  %differs = arith.cmpi ne, %found, %one : i32
  cf.assert %differs, "stop \22%n%s\22 \\ ??/ */ </script><u> é"
  return %found : i32
}

// -----

// A path is one word to each command that Terrace starts.
// RUN: mkdir 'x y;$(touch ran)' && cd x* && cp %S/../../../examples/kernel.c "it's é.c" \
// RUN:   && terrace cc -O3 --strict "it's é.c" -o 'a b' && './a b' && test ! -e ran -a ! -e ../ran
// RUN: mkdir 'z;$(touch ran)' && cp %s z*/ && TMPDIR=$(echo "$PWD"/z*) terrace reduce z*/*.mlir --test 'grep -q kept {}' \
// RUN:   >/dev/null 2>&1 && test ! -e ran
// CHECK: trace
func.func private @kept()
