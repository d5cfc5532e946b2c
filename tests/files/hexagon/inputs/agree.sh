#!/usr/bin/env bash
# usage: agree.sh ASSEMBLY OBJECT
# Succeeds if llvm-mc accepts the assembly, and its packets disassemble to the same instructions as the object's.
set -euo pipefail

# A line for each instruction, after its packet's address. They are sorted, since the assembler may pick other slots.
# Both objects are linked first, so that relocations count too. The padding between functions does not.
packets() {
    ld.lld-22 -static -e 0 --unresolved-symbols=ignore-all -Ttext=0x10000 --section-start=.rodata=0x400000 \
        -Tdata=0x800000 -Tbss=0xc00000 "$1" -o linked
    llvm-objdump-22 -d --no-show-raw-insn linked |
        awk -F'\t' '/^ *[0-9a-f]+:/ {
            if (/\{/) packet = $1
            $1 = ""; if (sub(/:endloop0/, "")) print packet, "endloop0"
            gsub(/<[^<>]*>|[{} ]/, ""); if ($0 != "nop" && $0 != "") print packet, $0
        }' | sort
}

llvm-mc-22 -triple=hexagon -mcpu=hexagonv67 -mno-pairing -mno-compound -filetype=obj "$1" -o assembled.o
packets assembled.o >theirs
packets "$2" >ours
test -s ours
diff theirs ours | head -20
