// Runs each kernel on the same pseudo-random data, and prints a checksum of its result and its output.

enum { COUNT = 256, TAPS = 16, SIZE = 512 };

int a[SIZE], b[SIZE], c[SIZE], sorted[SIZE], out[SIZE];
short samples[SIZE], taps[TAPS];
unsigned char bytes[SIZE];
int steps[89], adjustments[8] = {-1, -1, -1, -1, 2, 4, 6, 8};

typedef int Kernel(int count);
Kernel kernel_binary_search, kernel_clamp, kernel_median3, kernel_saturating_add, kernel_fir, kernel_crc32,
    kernel_adpcm, kernel_absolute_difference, kernel_compact, kernel_arg_max, kernel_upper_case, kernel_gcd;

static Kernel *const kernels[] = {
    kernel_binary_search, kernel_clamp,   kernel_median3, kernel_saturating_add,
    kernel_fir,           kernel_crc32,   kernel_adpcm,   kernel_absolute_difference,
    kernel_compact,       kernel_arg_max, kernel_upper_case, kernel_gcd,
};

static void system_call(int number, int first, const void *second, int third) {
    register int r6 __asm__("r6") = number, r0 __asm__("r0") = first, r2 __asm__("r2") = third;
    register const void *r1 __asm__("r1") = second;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
}

static int next(void) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (int)state >> 16;
}

void _start(void) {
    for (int i = 0; i < SIZE; i++) {
        a[i] = next(), b[i] = next(), c[i] = next();
        sorted[i] = i * 128 - 32768 + (next() & 127);
        samples[i] = next(), taps[i % TAPS] = next() >> 6, bytes[i] = 32 + (next() & 0x7fff) % 95;
    }
    for (int i = 0, step = 7 << 8; i < 89; i++, step = step * 281 >> 8) steps[i] = step >> 8;
    for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        unsigned sum = kernels[k](COUNT);
        for (int i = 0; i < COUNT; i++) sum = sum * 31 + out[i];
        char line[9];
        for (int i = 0; i < 8; i++) line[i] = "0123456789abcdef"[sum >> 4 * i & 15];
        line[8] = '\n';
        system_call(64, 1, line, sizeof line);
    }
    system_call(93, 0, 0, 0);
}
