//! DWARF's numbers of variable length.

pub trait Leb128 {
    fn unsigned(&mut self, value: u64);
    fn signed(&mut self, value: i64);
}

impl Leb128 for Vec<u8> {
    #[inline]
    fn unsigned(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn signed(&mut self, mut value: i64) {
        while !(-0x40..0x40).contains(&value) {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8 & 0x7f);
    }
}
