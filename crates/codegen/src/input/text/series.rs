//! Names that count up from a few stems, like `state1` and `state2`, as an array for each stem.
//!
//! In a huge function a name from far away then costs one cache miss, where a hash table takes three.

use super::lexer::decimal;
use super::words::Words;

pub struct Series<T> {
    /// Indices into `arrays`.
    stems: Words<u32>,
    arrays: Vec<Vec<Option<T>>>,
    /// How many more entries the arrays may get. Once a name does not fit they stop growing, so that they
    /// never cover a name that is kept elsewhere.
    room: usize,
}

/// The stem of `word`, and the number that ends it. Leading zeros belong to the stem.
#[inline]
fn split(word: &[u8]) -> Option<(&[u8], usize)> {
    let mut start = word.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1);
    while let [b'0', _, ..] = word[start..] {
        start += 1;
    }
    Some((&word[..start], decimal(&word[start..])?.try_into().ok()?))
}

impl<T> Series<T> {
    pub fn new(room: usize) -> Self {
        Self { stems: Words::new(), arrays: Vec::new(), room }
    }

    /// The entry for `word`, if an array covers it.
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<&Option<T>> {
        self.arrays.first()?;
        let (stem, number) = split(word)?;
        self.arrays[*self.stems.get(stem)? as usize].get(number)
    }

    /// The entry for `word`, if an array covers it or there is room to.
    #[inline]
    pub fn entry(&mut self, word: &[u8]) -> Option<&mut Option<T>> {
        if self.room == 0 && self.arrays.is_empty() {
            return None;
        }
        let (stem, number) = split(word)?;
        let known = self.stems.get(stem).map(|&index| index as usize);
        let missing =
            number.saturating_add(1).saturating_sub(known.map_or(0, |index| self.arrays[index].len()));
        let Some(room) = self.room.checked_sub(missing) else {
            self.room = 0;
            return None;
        };
        self.room = room;
        let index = known.unwrap_or_else(|| {
            self.stems.insert(stem, self.arrays.len() as u32);
            self.arrays.push(Vec::new());
            self.arrays.len() - 1
        });
        let array = &mut self.arrays[index];
        array.resize_with(array.len() + missing, || None);
        Some(&mut array[number])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_zeros_tell_names_apart() {
        let (mut series, words) = (Series::new(100), ["a0", "a00", "a7", "a07", "a70", "b7"]);
        for word in words {
            assert_eq!(series.entry(word.as_bytes()).unwrap().replace(word), None);
        }
        for word in words {
            assert_eq!(series.get(word.as_bytes()), Some(&Some(word)));
        }
    }

    #[test]
    fn a_name_that_did_not_fit_is_never_covered() {
        let mut series = Series::<()>::new(10);
        assert!(series.entry(b"a4").is_some() && series.entry(b"b7").is_none());
        assert!(series.entry(b"a5").is_none() && series.entry(b"b0").is_none());
        assert!(series.entry(b"a3").is_some() && series.get(b"b7").is_none());
    }
}
