// A failed command leaves the output as it was, and nothing beside it.
// RUN: echo old >%t && not terrace opt %s -o %t 2>/dev/null && cat %t && ls -A | grep -c terrace || true
// OUT: old
// OUT: 0
broken

// -----

// Writing keeps permissions and links, and may replace the input.
// RUN: cp %s real && chmod 640 real && ln -s real link && terrace opt link -o link && stat -c '%a %F' real link && cat real
// RUN: umask 022 && terrace opt %s -o new && stat -c %a new
// RUN: terrace opt %s -o /dev/stdout | head -1
// OUT: 640 regular file
// OUT: 777 symbolic link
// OUT: module {
// OUT:   func.func private @f()
// OUT: }
// OUT: 644
// OUT: module {
func.func private @f()

// -----

// Files as other systems save them.
// RUN: { printf '\xef\xbb\xbf'; sed 's/$/\r/' %s; } | terrace opt
// RUN: tr '\n' '\r' <%s | terrace opt
// RUN: iconv -t utf-16 %s | terrace opt
// CHECK: func.func private @f()
func.func private @f()

// -----

// A reader may stop early.
// RUN: seq -f 'func.func private @f%g()' 10000 | terrace opt | head -1
// CHECK: module
