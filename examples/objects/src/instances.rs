//! Instances: a count of references and then `i64` fields, on the heap. A constant's count is zero
//! and stays so.

use terrace::prelude::*;

use crate::values::{FIRST_INSTANCE, Object, Ref};

pub const WORD_BYTES: i64 = 8;
const MAX_FIELDS: i64 = 1 << 16;

/// Where a field lies in its instance.
pub fn offset_of(field: i64) -> i64 {
    (field + 1) * WORD_BYTES
}

fn verify_class(ir: &Ir, op: Op, class: i64) -> Result {
    ensure!(
        ir,
        op,
        class >= FIRST_INSTANCE,
        "needs a class from {FIRST_INSTANCE} on: the others are boxes"
    );
    Ok(())
}

fn verify_field(ir: &Ir, op: Op, field: i64) -> Result {
    ensure!(
        ir,
        op,
        (0..MAX_FIELDS).contains(&field),
        "needs a field from 0 to {}",
        MAX_FIELDS - 1
    );
    Ok(())
}

fn object(frame: &Frame<'_, '_>, value: Value) -> Result<Object> {
    Object::of(frame.get(value)).map_err(|trap| frame.trap(trap))
}

fn field_address(frame: &Frame<'_, '_>, instance: Value, field: i64) -> Result<u64> {
    let start = object(frame, instance)?.payload;
    Ok(start.wrapping_add_signed(offset_of(field)))
}

fn load(frame: &mut Frame<'_, '_>, address: u64) -> Result<Datum> {
    frame
        .memory()
        .load(address, Type::i64())
        .map_err(|trap| frame.trap(trap))
}

fn store(frame: &mut Frame<'_, '_>, address: u64, word: &Datum) -> Result {
    frame
        .memory()
        .store(address, Type::i64(), word)
        .map_err(|trap| frame.trap(trap))
}

/// An instance of `class` whose count and fields are `words`.
fn allocate(
    frame: &mut Frame<'_, '_>,
    class: i64,
    storage: Storage,
    words: &[Datum],
) -> Result<Datum> {
    let word_bytes = WORD_BYTES as u64;
    let payload = frame.allocate(word_bytes * words.len() as u64, word_bytes, storage)?;
    for (position, word) in (0..).zip(words) {
        store(frame, payload + position * word_bytes, word)?;
    }
    Ok(Datum::object(Object { class, payload }))
}

/// An instance that lasts for ever and must not be changed. Equal ones are the same.
#[op("objects.constant", format = "$class $fields attr-dict", is(Pure))]
pub struct Constant {
    class: i64,
    fields: Box<[i64]>,
    result: Def<Ref>,
}

/// The memory of a [`Constant`].
pub struct ConstantData {
    /// It spells out the words, so that equal constants share their memory.
    pub name: Name,
    pub words: Vec<i64>,
}

impl Constant {
    pub fn data(self, ir: &Ir) -> ConstantData {
        let mut words = vec![0];
        words.extend(self.fields(ir));
        let suffix: String = words.iter().map(|word| format!(".{word:x}")).collect();
        let name = Name::new(&format!("objects.constant{suffix}"));
        ConstantData { name, words }
    }
}

impl Verify for Constant {
    fn verify(&self, ir: &Ir) -> Result {
        verify_class(ir, (*self).into(), self.class(ir))
    }
}

impl Interpret for Constant {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let class = self.class(frame.ir());
        let ConstantData { name, words } = self.data(frame.ir());
        let words: Vec<Datum> = words
            .into_iter()
            .map(|word| Int::new(word, 64).into())
            .collect();
        let shared = frame.global(name, |frame| {
            allocate(frame, class, Storage::Static, &words)
        })?;
        let payload = Object::of(&shared)
            .map_err(|trap| frame.trap(trap))?
            .payload;
        frame.finish([Datum::object(Object { class, payload })])
    }
}

/// A new instance, with one reference.
#[op("objects.new", format = "$class `(` $fields `)` attr-dict")]
pub struct New {
    class: i64,
    fields: Vec<Operand<I64>>,
    result: Def<Ref>,
}

impl Verify for New {
    fn verify(&self, ir: &Ir) -> Result {
        verify_class(ir, (*self).into(), self.class(ir))
    }
}

impl Interpret for New {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let words: Vec<Datum> = std::iter::once(Int::new(1, 64).into())
            .chain(frame.get_all(self.fields(ir)))
            .collect();
        let instance = allocate(frame, self.class(ir), Storage::Heap, &words)?;
        frame.finish([instance])
    }
}

/// Reads a field.
#[op("objects.field", format = "$object `[` $field `]` attr-dict")]
pub struct Field {
    #[reads]
    object: Operand<Ref>,
    field: i64,
    result: Def<I64>,
}

impl Verify for Field {
    fn verify(&self, ir: &Ir) -> Result {
        verify_field(ir, (*self).into(), self.field(ir))
    }
}

/// The field of a constant is a constant.
impl Fold for Field {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let fields = ir.defined_by::<Constant>(self.object(ir))?.fields(ir);
        let value = *fields.get(self.field(ir) as usize)?;
        Some(Attr::int(value, Type::i64()).into())
    }
}

impl Interpret for Field {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let address = field_address(frame, self.object(ir), self.field(ir))?;
        let word = load(frame, address)?;
        frame.finish([word])
    }
}

/// Writes a field.
#[op(
    "objects.set_field",
    format = "$object `[` $field `]` `=` $value attr-dict"
)]
pub struct SetField {
    #[writes]
    object: Operand<Ref>,
    value: Operand<I64>,
    field: i64,
}

impl Verify for SetField {
    fn verify(&self, ir: &Ir) -> Result {
        verify_field(ir, (*self).into(), self.field(ir))
    }
}

impl Interpret for SetField {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let address = field_address(frame, self.object(ir), self.field(ir))?;
        let word = frame.get(self.value(ir)).clone();
        store(frame, address, &word)?;
        Ok(Flow::Next)
    }
}

/// Adds `change` to an instance's count of references, and frees it if none remains.
fn change_count(frame: &mut Frame<'_, '_>, value: Value, change: i64) -> Result<Flow> {
    let Object { class, payload } = object(frame, value)?;
    if class < FIRST_INSTANCE {
        return Ok(Flow::Next);
    }
    let count = load(frame, payload)?
        .int()
        .map_err(|trap| frame.trap(trap))?;
    let is_constant = count.signed() == 0;
    if is_constant {
        return Ok(Flow::Next);
    }
    match count.signed() + change {
        0 => frame
            .memory()
            .free(payload)
            .map_err(|trap| frame.trap(trap))?,
        count => store(frame, payload, &Int::new(count, 64).into())?,
    }
    Ok(Flow::Next)
}

/// Adds a reference to an instance. It does nothing to a box or a constant.
#[op("objects.retain", format = "$object attr-dict")]
pub struct Retain {
    #[writes]
    object: Operand<Ref>,
}

impl Interpret for Retain {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        change_count(frame, self.object(frame.ir()), 1)
    }
}

/// Takes a reference from an instance, and frees it with the last.
#[op("objects.release", format = "$object attr-dict")]
pub struct Release {
    #[writes]
    object: Operand<Ref>,
}

impl Interpret for Release {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        change_count(frame, self.object(frame.ir()), -1)
    }
}

/// Opens a scope of exclusive access to a buffer. No release may be moved into it.
#[op("objects.begin_access", format = "$buffer attr-dict `:` type($buffer)")]
pub struct BeginAccess {
    #[writes]
    buffer: Operand<impl AnyMemRef>,
    token: Def<I1>,
}

impl Interpret for BeginAccess {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        frame.finish([true])
    }
}

/// Closes the scope that gave the token.
#[op("objects.end_access", format = "$token attr-dict")]
pub struct EndAccess {
    token: Operand<I1>,
}

impl Interpret for EndAccess {
    fn interpret(&self, _: &mut Frame<'_, '_>) -> Result<Flow> {
        Ok(Flow::Next)
    }
}
