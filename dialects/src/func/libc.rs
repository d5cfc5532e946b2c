//! The C library's memory functions, for programs that the interpreter runs after lowering.

use smallvec::smallvec;
use terrace_ir::{Data, Datum, Externals, Memory, Storage, Trap};

const MALLOC_ALIGNMENT: u64 = 16;

pub(crate) fn define_externals(externals: &mut Externals) {
    externals.define("malloc", |memory, args| {
        let [size] = integers(args)?;
        Ok(allocate(memory, size, MALLOC_ALIGNMENT))
    });
    externals.define("calloc", |memory, args| {
        let [count, size] = integers(args)?;
        Ok(allocate(
            memory,
            count.saturating_mul(size),
            MALLOC_ALIGNMENT,
        ))
    });
    externals.define("aligned_alloc", |memory, args| {
        let [alignment, size] = integers(args)?;
        Ok(allocate(memory, size, alignment))
    });
    externals.define("free", |memory, args| {
        let [address] = integers(args)?;
        if address != 0 {
            memory.free(address)?;
        }
        Ok(Data::new())
    });
    externals.define("memcpy", copy);
    externals.define("memmove", copy);
    externals.define("memset", |memory, args| {
        let [target, byte, size] = integers(args)?;
        memory.bytes_mut(target, size as usize)?.fill(byte as u8);
        Ok(smallvec![args[0].clone()])
    });
    externals.define("abort", |_, _| Err(Trap::fault("was called")));
}

fn integers<const N: usize>(args: &[Datum]) -> Result<[u64; N], Trap> {
    let mut values = Vec::with_capacity(N);
    for arg in args {
        let Datum::Int(value) = arg else {
            return Err(Trap::fault("needs defined integers"));
        };
        values.push(value.unsigned());
    }
    values
        .try_into()
        .map_err(|_| Trap::fault(format_args!("takes {N} arguments")))
}

/// A failure gives the null pointer, as in C.
fn allocate(memory: &mut Memory, size: u64, alignment: u64) -> Data {
    let address = memory.allocate(size, alignment, Storage::Heap).unwrap_or(0);
    smallvec![memory.pointer(address).into()]
}

fn copy(memory: &mut Memory, args: &[Datum]) -> Result<Data, Trap> {
    let [target, source, size] = integers(args)?;
    if size > 0 {
        let bytes = memory.bytes(source, size as usize)?.to_vec();
        memory
            .bytes_mut(target, bytes.len())?
            .copy_from_slice(&bytes);
    }
    Ok(smallvec![args[0].clone()])
}
