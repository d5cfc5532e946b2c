#![no_std]

unsafe extern "C" {
    safe fn abort() -> !;
}

fn search(list: &[i64], key: i64) -> isize {
    let mut low = 0;
    let mut high = list.len() as isize;
    while low < high {
        let middle = low + ((high - low) >> 1);
        let Some(&element) = list.get(middle as usize) else { abort() };
        if element < key {
            low = middle + 1;
        } else if element > key {
            high = middle;
        } else {
            return middle;
        }
    }
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rustc_search(
    _allocated: *const i64,
    list: *const i64,
    _offset: isize,
    length: usize,
    _stride: isize,
    key: i64,
) -> isize {
    // SAFETY: the caller passes an array of that length.
    search(unsafe { core::slice::from_raw_parts(list, length) }, key)
}
