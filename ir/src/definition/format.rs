//! Format strings, as the [`op`](crate::op) macro compiles them.

/// The operands or results that a directive speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The operand field of that number.
    Operand(usize),
    /// The result field of that number.
    Result(usize),
}

/// One step of an op's custom form.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Directive {
    /// A keyword or punctuation. The empty literal suppresses a space, and a space forces one.
    Literal(&'static str),
    /// The values of the operand field of that number.
    Operand(usize),
    /// The attribute field of that number.
    Attr(usize),
    /// The region field of that number.
    Region(usize),
    /// The successor field of that number, with its arguments.
    Successor(usize),
    /// `type($field)`.
    Types(Field),
    /// `functional-type($inputs, $results)`.
    FunctionalType(Field, Field),
    /// `attr-dict`: the attributes that appear nowhere else.
    AttrDict,
    /// `attr-dict-with-keyword`: the same, after the word `attributes`.
    KeywordAttrDict,
    /// `(... $anchor^ ...)?`: directives that appear only if the one at the given position has
    /// something to show.
    Optional(&'static [Directive], usize),
}

/// An op's custom form.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The format string.
    pub text: &'static str,
    /// What it says.
    pub directives: &'static [Directive],
    /// The attributes that it shows outside `attr-dict`.
    pub shown_attrs: &'static [&'static str],
}
