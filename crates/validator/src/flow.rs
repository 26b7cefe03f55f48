//! Where direct branches go, and where they may go.

/// A direct branch or call, as offsets from the start of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    pub from: usize,
    pub to: i64,
}

pub struct Flow {
    /// A bit for each byte: whether an instruction starts there that does not rely on the one before it.
    pub landings: Vec<u32>,
    /// In rising order of `from`.
    pub branches: Vec<Branch>,
}

impl Flow {
    pub fn new(code: &[u8]) -> Self {
        Self { landings: vec![0; code.len().div_ceil(32)], branches: Vec::new() }
    }

    pub fn set_landing(&mut self, offset: usize, may_land: bool) {
        let word = &mut self.landings[offset / 32];
        *word = *word & !(1 << (offset % 32)) | u32::from(may_land) << (offset % 32);
    }

    pub fn may_land(&self, offset: i64) -> bool {
        let word = usize::try_from(offset >> 5).ok().and_then(|index| self.landings.get(index));
        word.is_some_and(|word| word >> (offset & 31) & 1 != 0)
    }
}
