//! The words of every stored form. A number is unsigned LEB128, and bytes and lists start with their length.

use std::fmt;

/// Stored bytes are not what a [`Writer`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damaged;

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the stored program is damaged")
    }
}

impl std::error::Error for Damaged {}

/// Appends to its bytes.
#[derive(Debug, Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    /// Adds a number or a flag.
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    /// Adds a number that may be missing.
    pub fn optional(&mut self, number: Option<impl Into<u64>>) -> &mut Self {
        match number {
            Some(number) => self.number(true).number(number),
            None => self.number(false),
        }
    }

    /// Adds bytes or text.
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.number(bytes.as_ref().len() as u64).0.extend_from_slice(bytes.as_ref());
        self
    }

    /// Adds a list. `write` must add something for each item.
    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) -> &mut Self {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
        self
    }
}

/// Takes from the front of its bytes.
#[derive(Debug)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// Takes a number, which must fit its type.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Damaged> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(Damaged)?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().map_err(|_| Damaged);
            }
        }
        Err(Damaged)
    }

    /// Takes a flag.
    pub fn flag(&mut self) -> Result<bool, Damaged> {
        Ok(self.number::<u8>()? != 0)
    }

    /// Takes a number that may be missing.
    pub fn optional<T: TryFrom<u64>>(&mut self) -> Result<Option<T>, Damaged> {
        self.flag()?.then(|| self.number()).transpose()
    }

    /// Takes bytes.
    pub fn bytes(&mut self) -> Result<&'a [u8], Damaged> {
        let len: usize = self.number()?;
        self.0.split_off(..len).ok_or(Damaged)
    }

    /// Takes text.
    pub fn text(&mut self) -> Result<&'a str, Damaged> {
        str::from_utf8(self.bytes()?).map_err(|_| Damaged)
    }

    /// Takes a list.
    pub fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Damaged>,
    ) -> Result<Vec<T>, Damaged> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }
}
