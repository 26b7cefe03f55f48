//! Numbers of fixed and variable width.

/// The useful bits of a word that is loaded from any bit position.
pub(super) const WORD_BITS: u32 = 57;

/// The bits of a word that say, of each chunk of 6 bits, whether another follows.
const TOP_BITS: u64 = 0x0020_8208_2082_0820;

/// The next bits of the input, in a register. A set bit above them marks how many are left, and is lost if too
/// many are taken.
#[derive(Clone, Copy)]
pub struct Window(u64);

/// The width of a fixed field, with its mask at hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Width {
    pub(super) bits: u32,
    mask: u32,
}

impl Width {
    /// Of at most 32 bits.
    #[inline]
    pub(super) const fn new(bits: u32) -> Self {
        Self { bits, mask: ((1u64 << bits) - 1) as u32 }
    }
}

impl Window {
    #[inline(always)]
    pub fn fixed(&mut self, width: Width) -> u64 {
        let value = self.0 & u64::from(width.mask);
        self.0 >>= width.bits;
        value
    }

    /// Takes `bits` bits if they are `expected`.
    #[inline(always)]
    pub fn eat(&mut self, bits: u32, expected: u64) -> bool {
        self.fixed(Width::new(bits)) == expected
    }

    /// Steps over a number in chunks of 6 bits.
    #[inline(always)]
    pub fn skip_variable(&mut self) {
        self.0 = self.0.unbounded_shr((!self.0 & TOP_BITS).trailing_zeros() + 1);
    }

    /// A number in chunks of `WIDTH` bits.
    #[inline(always)]
    pub fn variable<const WIDTH: u32>(&mut self) -> u64 {
        let more = 1 << (WIDTH - 1);
        let mut value = self.0 & (more - 1);
        if self.0 & more != 0 {
            self.0 >>= WIDTH;
            value |= (self.0 & (more - 1)) << (WIDTH - 1);
            let mut scale = more * more;
            while self.0 & more != 0 {
                self.0 >>= WIDTH;
                value |= (self.0 & (more - 1)).wrapping_mul(scale);
                scale = scale.wrapping_mul(more);
            }
        }
        self.0 >>= WIDTH;
        value
    }

    /// How many bits have been taken, unless that is more than it had.
    #[inline(always)]
    pub(super) fn taken(self) -> Option<usize> {
        self.0.checked_ilog2().map(|left| (WORD_BITS - left) as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub(super) data: &'a [u8],
    /// In bits.
    pub(super) position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, position: 0 }
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> u64 {
        let byte = self.position / 8;
        let word = match self.data.get(byte..byte + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.data, byte),
        };
        word >> (self.position % 8)
    }

    #[inline(always)]
    pub(super) fn window(&self) -> Window {
        Window(self.peek() & ((1 << WORD_BITS) - 1) | 1 << WORD_BITS)
    }

    /// A number of at most 32 bits.
    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in chunks of 2 to 32 bits, whose top bits say whether another follows. One that runs past 64
    /// bits is cut there.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.peek();
        let mut value = chunk & (more - 1);
        self.position += width as usize;
        let mut shift = width - 1;
        while chunk & more != 0 && shift < u64::BITS {
            chunk = self.peek();
            value |= (chunk & (more - 1)) << shift;
            self.position += width as usize;
            shift += width - 1;
        }
        value
    }

    /// Fills `values` with numbers in chunks of 6 bits, the form of all that is not abbreviated.
    #[inline(always)]
    pub(super) fn variables(&mut self, values: &mut [u64]) {
        for value in values {
            // Their lengths are hard to predict, so those of up to four chunks are taken without a branch.
            let word = self.peek() as u32;
            let ends = !word & TOP_BITS as u32 & 0xff_ffff;
            if ends == 0 {
                std::hint::cold_path();
                *value = self.variable(6);
                continue;
            }
            let own = word & (ends ^ (ends - 1));
            let pairs = own & 0x01_f01f | own >> 1 & 0x3e_03e0;
            *value = (pairs & 0x3ff | pairs >> 2 & 0xf_fc00).into();
            self.position += ends.trailing_zeros() as usize + 1;
        }
    }

    /// Steps over `count` numbers in chunks of 6 bits.
    #[inline]
    pub(super) fn skip_variables(&mut self, mut count: u64) {
        while count != 0 {
            let mut ends = !self.peek() & TOP_BITS;
            while ends != 0 && count > 1 {
                (ends, count) = (ends & (ends - 1), count - 1);
            }
            count -= u64::from(ends != 0);
            self.position += if ends == 0 { TOP_BITS.ilog2() } else { ends.trailing_zeros() } as usize + 1;
        }
    }

    /// Fills `values` with numbers of 1 to 32 bits.
    #[inline]
    pub(super) fn fixed_array(&mut self, width: u32, values: &mut [u64]) {
        for chunk in values.chunks_mut((WORD_BITS / width) as usize) {
            let mut window = Window(self.peek());
            self.position += chunk.len() * width as usize;
            chunk.fill_with(|| window.fixed(Width::new(width)));
        }
    }

    pub(super) fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_word(data: &[u8], byte: usize) -> u64 {
    data.get(byte..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}
