/* Times 1000 searches with each implementation in turn. Prints the number of distinct keys and the four times. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The arguments are a memref's descriptor and the key. */
typedef int64_t Search(const int64_t *, const int64_t *, int64_t, int64_t, int64_t, int64_t);
Search generic_search, specialised_search, clang_search, rustc_search;

enum { SEARCHES = 1000, REPEATS = 200, IMPLEMENTATIONS = 4 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static double seconds(Search *search, const int64_t *list, int64_t length, const int64_t *positions,
                      const int64_t *keys) {
    double start = 0;
    /* The first repeat warms the caches and the branch predictor. */
    for (int repeat = 0; repeat <= REPEATS; repeat++) {
        if (repeat == 1) start = now();
        for (int i = 0; i < SEARCHES; i++) {
            if (search(list, list, 0, length, 1, keys[i]) != positions[i]) {
                fputs("a search gave the wrong position\n", stderr);
                exit(1);
            }
        }
    }
    return (now() - start) / REPEATS;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    Search *searches[IMPLEMENTATIONS] = {generic_search, specialised_search, clang_search, rustc_search};
    int64_t length = INT64_C(1) << atoi(arguments[1]), positions[SEARCHES], keys[SEARCHES];
    int64_t *list = malloc(length * sizeof *list);
    if (!list) return 1;
    for (int64_t i = 0; i < length; i++) list[i] = 3 * i;
    for (int distinct = 1; distinct <= SEARCHES; distinct *= 10) {
        for (int i = 0; i < SEARCHES; i++) {
            positions[i] = i < distinct ? random() % length : positions[i % distinct];
            keys[i] = list[positions[i]];
        }
        for (int round = 0; round < atoi(arguments[2]); round++) {
            printf("%d", distinct);
            for (int i = 0; i < IMPLEMENTATIONS; i++)
                printf(" %.9f", seconds(searches[i], list, length, positions, keys));
            putchar('\n');
        }
    }
}
