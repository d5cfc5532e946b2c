#include <stdint.h>

int64_t clang_search(const int64_t *allocated, const int64_t *list, int64_t offset, int64_t length, int64_t stride,
                     int64_t key) {
    int64_t low = 0, high = length;
    while (low < high) {
        int64_t middle = low + ((high - low) >> 1);
        if ((uint64_t)middle >= (uint64_t)length) __builtin_trap();
        if (list[middle] < key) low = middle + 1;
        else if (list[middle] > key) high = middle;
        else return middle;
    }
    return -1;
}
