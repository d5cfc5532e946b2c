// A kernel declares its arrays with ARRAY, and defines `kernel`. It may define `prepare`, which runs once they are filled.

enum element { element_double, element_float, element_int };

void add_array(void *start, unsigned long bytes, enum element element);
void prepare(void);
void kernel(void);

#define ARRAY(type, name, sizes)                                                                                        \
  type name sizes __attribute__((aligned(64)));                                                                         \
  __attribute__((constructor)) static void add_##name(void) { add_array(name, sizeof name, element_##type); }
