//! The random numbers of diversification. They are part of the output, so they come from no other crate.

/// Each use draws from a stream of its own, so that turning one on does not change the others.
#[derive(Clone, Copy)]
pub enum Purpose {
    Nops,
    Registers,
    Blocks,
    Functions,
    Variables,
}

/// The SplitMix64 generator.
#[derive(Clone, Copy)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self(seed).fork(purpose as u32)
    }

    /// An independent stream for each `key`.
    pub fn fork(mut self, key: u32) -> Self {
        Self(Self(self.next() ^ u64::from(key)).next())
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    #[cold]
    pub fn shuffle<T>(mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
