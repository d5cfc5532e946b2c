# What a program needs without a C library. The heap only grows.

	.text
# Reads the harness's buffer from standard input, calls the harness, and writes the buffer back.
	.globl _start
_start:
	li a0, 0
	lla a1, .Lbuffer
	li a2, 1 << 20
	li a7, 63		# read
	ecall
	mv s1, a0
	lla a0, .Lbuffer
	call terrace.call
	li a0, 1
	lla a1, .Lbuffer
	mv a2, s1
	li a7, 64		# write
	ecall
	li a0, 0
	li a7, 93		# exit
	ecall

malloc:
	mv a1, a0
	li a0, 16
aligned_alloc:
	lla t0, .Lfree
	ld t1, 0(t0)
	add t1, t1, a0
	addi t1, t1, -1
	neg a0, a0
	and a0, a0, t1
	add t1, a0, a1
	lla t2, .Lheap_end
	bltu t1, a0, 1f
	bgtu t1, t2, 1f
	sd t1, 0(t0)
	ret
1:	li a0, 0
free:
	ret

memcpy:
	mv t0, a0
	add a2, a2, a0
1:	beq t0, a2, free
	lb t1, 0(a1)
	sb t1, 0(t0)
	addi a1, a1, 1
	addi t0, t0, 1
	j 1b

	.data
	.p2align 3
.Lfree:	.quad .Lheap

	.bss
	.p2align 4
.Lbuffer:	.zero 1 << 20
.Lheap:	.zero 1 << 28
.Lheap_end:
