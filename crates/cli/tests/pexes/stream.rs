//! Writes the bitstream that a pexe is made of.

#[derive(Clone, Copy)]
pub enum Encoding {
    Fixed(u32),
    Variable(u32),
}

/// A block, the code of a record there, and the encodings of its operands.
pub type Abbreviation = (u64, u64, &'static [Encoding]);

const ID_BITS: u32 = 4;

pub struct Stream {
    pub bytes: Vec<u8>,
    /// Of the last byte.
    spare_bits: u32,
    block: Option<u64>,
    abbreviations: &'static [Abbreviation],
}

impl Stream {
    pub fn after(header: &[u8]) -> Self {
        Self { bytes: header.to_vec(), spare_bits: 0, block: None, abbreviations: &[] }
    }

    fn fixed(&mut self, width: u32, number: u64) {
        for bit in 0..width {
            if self.spare_bits == 0 {
                self.bytes.push(0);
                self.spare_bits = 8;
            }
            *self.bytes.last_mut().expect("a byte") |= ((number >> bit & 1) as u8) << (8 - self.spare_bits);
            self.spare_bits -= 1;
        }
    }

    fn variable(&mut self, width: u32, mut number: u64) {
        loop {
            self.fixed(width - 1, number);
            number >>= width - 1;
            self.fixed(1, (number != 0).into());
            if number == 0 {
                return;
            }
        }
    }

    fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.spare_bits = 0;
    }

    /// Writes the block that defines `abbreviations`, which later records then use.
    pub fn define(&mut self, abbreviations: &'static [Abbreviation]) {
        self.block(0, |stream| {
            for &(block, code, encodings) in abbreviations {
                stream.record([1, block]);
                stream.fixed(ID_BITS, 2);
                stream.variable(5, 1 + encodings.len() as u64);
                stream.fixed(1, 1);
                stream.variable(8, code);
                for &encoding in encodings {
                    let (kind, width) = match encoding {
                        Encoding::Fixed(width) => (1, width),
                        Encoding::Variable(width) => (2, width),
                    };
                    stream.fixed(4, kind << 1);
                    stream.variable(5, width.into());
                }
            }
        });
        self.abbreviations = abbreviations;
    }

    /// Writes a code and its operands.
    pub fn record(&mut self, numbers: impl IntoIterator<Item = u64>) {
        let mut numbers = Vec::from_iter(numbers);
        let own = self.abbreviations.iter().filter(|abbreviation| Some(abbreviation.0) == self.block);
        if let Some((id, &(_, _, encodings))) = (4..).zip(own).find(|(_, known)| known.1 == numbers[0]) {
            self.fixed(ID_BITS, id);
            for (&encoding, &number) in encodings.iter().zip(&numbers[1..]) {
                match encoding {
                    Encoding::Fixed(width) => self.fixed(width, number),
                    Encoding::Variable(width) => self.variable(width, number),
                }
            }
            return;
        }
        numbers.insert(1, numbers.len() as u64 - 1);
        self.fixed(ID_BITS, 3);
        numbers.into_iter().for_each(|number| self.variable(6, number));
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        let outer = self.block.replace(id);
        self.fixed(if outer.is_some() { ID_BITS } else { 2 }, 1);
        self.variable(8, id);
        self.variable(4, ID_BITS.into());
        self.align();
        self.fixed(32, 0);
        let start = self.bytes.len();
        contents(self);
        self.fixed(ID_BITS, 0);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
        self.block = outer;
    }
}
