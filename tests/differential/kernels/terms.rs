//! C expressions with bounds on their values, by which they keep clear of undefined behaviour.

/// A C type of numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

use Element::*;

impl Element {
    pub fn name(self) -> String {
        match self {
            Signed(bits) => format!("int{bits}_t"),
            Unsigned(bits) => format!("uint{bits}_t"),
            Float(32) => "float".to_owned(),
            Float(_) => "double".to_owned(),
        }
    }

    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Float(bits)) = self;
        bits
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float(_))
    }

    /// The least and the greatest element of an array.
    pub fn range(self) -> (i128, i128) {
        match self {
            Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Unsigned(bits) => (0, (1 << bits) - 1),
            Float(_) => (-100, 100),
        }
    }

    /// The type in which C computes with the two.
    fn common(self, other: Self) -> Self {
        let rank = |element: Self| match element {
            Float(bits) => (2, bits, element),
            Unsigned(bits @ 32..) => (1, bits + 1, element),
            Signed(64) => (1, 64, element),
            _ => (1, 32, Signed(32)),
        };
        let both = [rank(self), rank(other)];
        both.into_iter().max_by_key(|it| (it.0, it.1)).unwrap().2
    }
}

/// An expression, whose value lies between two bounds.
#[derive(Clone)]
pub struct Term {
    pub text: String,
    pub ty: Element,
    least: i128,
    greatest: i128,
}

impl std::fmt::Display for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Term {
    /// One with any value that an array of `ty` may hold.
    pub fn any(text: String, ty: Element) -> Self {
        Self::within(text, ty, ty.range())
    }

    pub fn within(text: String, ty: Element, (least, greatest): (i128, i128)) -> Self {
        Self {
            text,
            ty,
            least,
            greatest,
        }
    }

    pub fn int(value: i128) -> Self {
        Self::within(format!("({value})"), Signed(32), (value, value))
    }

    pub fn fits(&self, ty: Element) -> bool {
        let (least, greatest) = ty.range();
        ty.is_float() || least <= self.least && self.greatest <= greatest
    }

    /// A float that may not fit in an integer is replaced by its sign.
    pub fn cast(&self, ty: Element) -> Self {
        let text = format!("({}){self}", ty.name());
        if self.ty.is_float() && !ty.is_float() && ty != Signed(32) {
            self.cast(Signed(32)).cast(ty)
        } else if self.fits(ty) {
            Self::within(text, ty, (self.least, self.greatest))
        } else if self.ty.is_float() {
            Self::within(format!("({self} > 0)"), ty, (0, 1))
        } else {
            Self::any(text, ty)
        }
    }

    /// A sum, a difference or a product. It is unsigned if it could overflow.
    pub fn arithmetic(&self, operator: char, other: &Self) -> Self {
        let apply = match operator {
            '+' => i128::saturating_add,
            '-' => i128::saturating_sub,
            _ => i128::saturating_mul,
        };
        let ends = |term: &Self| [term.least, term.greatest];
        let corners = ends(self).map(|first| ends(other).map(|second| apply(first, second)));
        let corners = corners.as_flattened();
        let range = (
            *corners.iter().min().unwrap(),
            *corners.iter().max().unwrap(),
        );
        let ty = self.ty.common(other.ty);
        let exact = Self::within(format!("({self} {operator} {other})"), ty, range);
        if exact.fits(ty) {
            return exact;
        }
        let wrapping = Unsigned(ty.bits());
        let text = format!("({} {operator} {other})", self.cast(wrapping));
        Self::any(text, wrapping)
    }

    /// `text`, which has the common type of the two, and the value of one.
    pub fn either(&self, other: &Self, text: String) -> Self {
        let ty = self.ty.common(other.ty);
        let range = (
            self.least.min(other.least),
            self.greatest.max(other.greatest),
        );
        let union = Self::within(text, ty, range);
        if union.fits(ty) {
            union
        } else {
            Self::any(union.text, ty)
        }
    }

    /// `text`, which has the common type of two integers, and no more bits than the wider.
    pub fn bitwise(&self, other: &Self, text: String) -> Self {
        let union = self.either(other, text);
        let magnitude = union.greatest.max(-union.least - 1) as u128;
        let bound = (magnitude + 1).next_power_of_two() as i128;
        let least = if union.least < 0 { -bound } else { 0 };
        Self::within(union.text, union.ty, (least, bound - 1))
    }

    /// `text`, which is this shifted right or divided.
    pub fn shrunk(&self, text: String) -> Self {
        self.either(&Self::int(0), text)
    }
}
