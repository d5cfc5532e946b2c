//! The description of an op that is yet to be created.

use smallvec::SmallVec;

use crate::{Attr, AttrValue, Block, Location, Name, OpKind, Region, Type, Value};

/// A branch target and the values passed to its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Successor {
    /// The block to go to.
    pub block: Block,
    /// One value for each of the block's arguments.
    pub args: Vec<Value>,
}

impl Successor {
    /// A branch to `block` that passes `args`.
    pub fn new(block: Block, args: &[Value]) -> Self {
        Self {
            block,
            args: args.to_vec(),
        }
    }
}

impl From<Block> for Successor {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

/// Everything that makes up an op. Typed ops have a `build` function that fills one in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpState {
    /// Which op it is.
    pub kind: OpKind,
    /// Where it comes from.
    pub location: Location,
    /// The op's own operands. To change their number, use [`add_operands`](Self::add_operands).
    pub operands: SmallVec<[Value; 4]>,
    pub(crate) groups: SmallVec<[u32; 4]>,
    /// The type of each result.
    pub result_types: SmallVec<[Type; 2]>,
    /// The attributes; of two with one name, the later wins.
    pub attrs: SmallVec<[(Name, Attr); 2]>,
    /// Regions that belong to no op yet.
    pub regions: SmallVec<[Region; 2]>,
    /// The branch targets.
    pub successors: Vec<Successor>,
}

impl OpState {
    /// An op with nothing in it.
    pub fn new(kind: OpKind, location: Location) -> Self {
        Self {
            kind,
            location,
            operands: SmallVec::new(),
            groups: SmallVec::new(),
            result_types: SmallVec::new(),
            attrs: SmallVec::new(),
            regions: SmallVec::new(),
            successors: Vec::new(),
        }
    }

    /// Supplies the next operand field. Call it once for each, in the order of the definition, even
    /// if it is empty.
    pub fn add_operands(&mut self, values: &[Value]) {
        self.operands.extend_from_slice(values);
        self.groups.push(values.len() as u32);
    }

    /// Sets an attribute.
    pub fn add_attr(&mut self, name: &str, value: impl AttrValue) {
        self.attrs.push((Name::new(name), value.to_attr()));
    }

    /// The attribute called `name`, if it is set.
    pub fn attr(&self, name: &str) -> Option<Attr> {
        self.attrs
            .iter()
            .rev()
            .find(|(key, _)| key.as_str() == name)
            .map(|&(_, value)| value)
    }
}
