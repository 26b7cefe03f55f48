//! A word for each of 16 register units, which vector instructions compare at once.

use wide::u32x4;

pub const GROUP: usize = 16;

pub type Lanes = [u32; GROUP];

#[inline(always)]
pub fn load(lanes: &Lanes) -> [u32x4; 4] {
    std::array::from_fn(|index| u32x4::from_array(lanes.as_chunks().0[index]))
}

/// A bit for each lane in which the two agree.
#[inline(always)]
pub fn agreement(first: [u32x4; 4], second: [u32x4; 4]) -> u64 {
    (0..4).fold(0, |mask, index| {
        mask | u64::from(first[index].simd_eq(second[index]).to_bitmask()) << (4 * index)
    })
}
