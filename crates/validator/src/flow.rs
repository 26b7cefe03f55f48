//! Where direct branches go, and where they may go.

/// More code is refused. Below this size, a target that has wrapped round 32 bits is negative.
pub const MAX_CODE_BYTES: usize = 1 << 30;

/// A direct branch or call, as offsets from the start of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    from: u32,
    to: i32,
}

impl Branch {
    #[inline(always)]
    pub fn new(from: usize, to: i64) -> Self {
        Self { from: from as u32, to: to as i32 }
    }

    pub fn from(self) -> usize {
        self.from as usize
    }

    pub fn to(self) -> i64 {
        self.to.into()
    }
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

    /// Adds `branch` if it `is_one`. That is hard to predict, so this does not test it.
    #[inline(always)]
    pub fn add_if(&mut self, is_one: bool, branch: Branch) {
        let kept = self.branches.len() + usize::from(is_one);
        self.branches.push(branch);
        self.branches.truncate(kept);
    }

    pub fn may_land(&self, offset: i64) -> bool {
        let word = usize::try_from(offset >> 5).ok().and_then(|index| self.landings.get(index));
        word.is_some_and(|word| word >> (offset & 31) & 1 != 0)
    }
}

#[test]
fn a_target_that_wraps_round_is_negative() {
    let last = MAX_CODE_BYTES as i64;
    assert!([1 << 31, last + i64::from(i32::MAX)].iter().all(|&to| Branch::new(0, to).to() < 0));
}
