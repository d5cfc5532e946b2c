// The kernels of kernels.mlir, statement for statement.

extern int a[512], b[512], c[512], sorted[512], out[512], steps[89], adjustments[8];
extern short samples[512], taps[16];
extern unsigned char bytes[512];

int kernel_binary_search(int n) {
    for (int i = 0; i < n; i++) {
        int key = a[i], low = 0, high = n;
        while (low < high) {
            int middle = (low + high) >> 1;
            if (sorted[middle] < key) low = middle + 1;
            else high = middle;
        }
        out[i] = low;
    }
    return 0;
}

int kernel_clamp(int n) {
    for (int i = 0; i < n; i++) {
        int x = a[i];
        if (x < -10000) x = -10000;
        else if (x > 10000) x = 10000;
        out[i] = x;
    }
    return 0;
}

int kernel_median3(int n) {
    for (int i = 0; i < n; i++) {
        int x = a[i], y = b[i], z = c[i], low, high, median;
        if (x < y) low = x, high = y;
        else low = y, high = x;
        if (z < low) median = low;
        else if (z > high) median = high;
        else median = z;
        out[i] = median;
    }
    return 0;
}

int kernel_saturating_add(int n) {
    for (int i = 0; i < n; i++) {
        int sum = a[i] + b[i];
        if (sum > 32767) sum = 32767;
        else if (sum < -32768) sum = -32768;
        out[i] = sum;
    }
    return 0;
}

int kernel_fir(int n) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < n >> 4; j++) sum += samples[i + j] * taps[j];
        sum >>= 10;
        if (sum > 32767) sum = 32767;
        else if (sum < -32768) sum = -32768;
        out[i] = sum;
    }
    return 0;
}

int kernel_crc32(int n) {
    unsigned crc = -1;
    for (int i = 0; i < n; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            if (crc & 1) crc = crc >> 1 ^ 0xedb88320;
            else crc >>= 1;
        }
    }
    return crc;
}

int kernel_adpcm(int n) {
    int value = 0, index = 0;
    for (int i = 0; i < n; i++) {
        int code = bytes[i], step = steps[index], difference = step >> 3;
        if (code & 4) difference += step;
        if (code & 2) difference += step >> 1;
        if (code & 1) difference += step >> 2;
        if (code & 8) value -= difference;
        else value += difference;
        if (value > 32767) value = 32767;
        else if (value < -32768) value = -32768;
        index += adjustments[code & 7];
        if (index > 88) index = 88;
        else if (index < 0) index = 0;
        out[i] = value;
    }
    return index;
}

int kernel_absolute_difference(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (a[i] > b[i]) sum += a[i] - b[i];
        else sum += b[i] - a[i];
    }
    return sum;
}

int kernel_compact(int n) {
    int kept = 0;
    for (int i = 0; i < n; i++) {
        if (a[i] > 0) out[kept++] = a[i];
    }
    return kept;
}

int kernel_arg_max(int n) {
    int best = -32768, where = 0;
    for (int i = 0; i < n; i++) {
        if (a[i] > best) best = a[i], where = i;
    }
    return where;
}

int kernel_upper_case(int n) {
    for (int i = 0; i < n; i++) {
        int letter = bytes[i];
        if (letter >= 'a' && letter <= 'z') letter -= 32;
        out[i] = letter;
    }
    return 0;
}

int kernel_gcd(int n) {
    for (int i = 0; i < n; i++) {
        int x = bytes[i], y = bytes[i + 1];
        while (x != y) {
            if (x > y) x -= y;
            else y -= x;
        }
        out[i] = x;
    }
    return 0;
}
