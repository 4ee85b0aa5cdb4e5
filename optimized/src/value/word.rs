//! Values in eight bytes.

/// The low bits say what the others are.
///
/// | Low bits | The word is |
/// | --- | --- |
/// | `1` | An int of up to 63 bits |
/// | `10` | A float that is zero, or whose exponent is within 127 of zero |
/// | `000` | The number of a string in the pool |
/// | `100` | The number of any other value in the pool |
///
/// Each spelling of a value has one word, so `==` says that no expression can tell two values
/// apart. Values with different words can still be equal, as `2` and `2.0` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word(pub u64);

/// Adding this to the bits of a float with an everyday exponent makes its bits 61 and 60 the tag.
const FLOAT_BIAS: u64 = 0b101 << 59;

impl Word {
    pub(crate) const NULL: Self = Self::other(0);
    pub(crate) const FALSE: Self = Self::other(1);
    pub(crate) const TRUE: Self = Self::other(2);
    /// What an expression gives in place of a value. The store then has the fault.
    pub(crate) const FAULT: Self = Self::other(3);

    pub(super) const fn text(number: u32) -> Self {
        Self((number as u64) << 3)
    }

    pub(super) const fn other(number: u32) -> Self {
        Self((number as u64) << 3 | 0b100)
    }

    #[inline(always)]
    pub(crate) fn bool(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    /// `None` if it needs the pool.
    #[inline(always)]
    pub(crate) fn int(int: i64) -> Option<Self> {
        int.checked_mul(2).map(|doubled| Self(doubled as u64 | 1))
    }

    /// `None` if it needs the pool.
    #[inline(always)]
    pub(super) fn float(float: f64) -> Option<Self> {
        let word = Self(float.to_bits().wrapping_add(FLOAT_BIAS).rotate_left(4));
        word.as_float().map(|_| word)
    }

    #[inline(always)]
    pub(crate) fn as_int(self) -> Option<i64> {
        (self.0 & 1 == 1).then_some(self.0 as i64 >> 1)
    }

    #[inline(always)]
    pub(crate) fn as_float(self) -> Option<f64> {
        let bits = self.0.rotate_right(4).wrapping_sub(FLOAT_BIAS);
        (self.0 & 0b11 == 0b10).then_some(f64::from_bits(bits))
    }

    #[inline(always)]
    pub(crate) fn is_text(self) -> bool {
        self.0 & 0b111 == 0
    }

    #[inline(always)]
    pub(crate) fn is_other(self) -> bool {
        self.0 & 0b111 == 0b100
    }

    /// Its number in the pool.
    #[inline(always)]
    pub(crate) fn number(self) -> usize {
        (self.0 >> 3) as usize
    }
}
