//! Typed indices, ranges of pools, and bit sets of flags.

/// Declares a `u32` index type. Its `NONE` stands for an absent entry in flat tables.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        #[allow(dead_code, reason = "not every index type needs every method")]
        impl $name {
            pub const NONE: Self = Self(u32::MAX);

            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// Declares a small set of named bits.
macro_rules! flag_set {
    ($(#[$doc:meta])* $name:ident: $bits:ty { $($(#[$flag_doc:meta])* $flag:ident = $bit:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $bits);

        #[allow(dead_code, reason = "not every flag set needs every method")]
        impl $name {
            pub const NONE: Self = Self(0);
            $($(#[$flag_doc])* pub const $flag: Self = Self(1 << $bit);)*

            /// Whether any of `flags` is set.
            #[inline]
            pub const fn has(self, flags: Self) -> bool {
                self.0 & flags.0 != 0
            }

            #[inline]
            pub const fn with(self, flags: Self) -> Self {
                Self(self.0 | flags.0)
            }

            #[inline]
            pub const fn without(self, flags: Self) -> Self {
                Self(self.0 & !flags.0)
            }

            /// These flags if `condition` holds, else none.
            #[inline]
            pub const fn when(self, condition: bool) -> Self {
                Self(if condition { self.0 } else { 0 })
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self {
                self.with(other)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}

pub(crate) use {flag_set, index_type};

/// A run of entries in a side pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `items` to `pool`, and returns where they went.
    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::new(start, pool.len())
    }

    #[inline]
    pub const fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub const fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// Makes `table` hold `len` copies of `value`, in the memory that it already has.
#[inline]
pub fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}

/// A stable sort, for where it is rare or short. All such share one copy of the algorithm, which is large.
pub fn sort_by_number<T: Clone>(items: &mut [T], key: impl Fn(&T) -> u64) {
    let mut order: Vec<_> = items.iter().map(key).zip(0usize..).collect();
    order.sort_unstable();
    let old = items.to_vec();
    items.iter_mut().zip(order).for_each(|(item, (_, index))| *item = old[index].clone());
}

/// Fills `grouped` with `items` in the order of their numbers, which are below `count`, and `groups` with the span
/// of each number. Items of one number keep their order.
pub fn group_by_number<T: Copy + Default>(
    items: &[T],
    count: usize,
    number: impl Fn(&T) -> usize,
    grouped: &mut Vec<T>,
    groups: &mut Vec<Span>,
) {
    refill(groups, count, Span::default());
    items.iter().for_each(|item| groups[number(item)].end += 1);
    let mut start = 0;
    for group in groups.iter_mut() {
        (*group, start) = (Span { start, end: start }, start + group.end);
    }
    grouped.resize(items.len(), T::default());
    for item in items {
        let group = &mut groups[number(item)];
        grouped[group.end as usize] = *item;
        group.end += 1;
    }
}

/// As `contains(&0)`, but with no early exit, so that the compiler uses vectors. Names are long, and never have one.
pub fn has_zero_byte(bytes: &[u8]) -> bool {
    bytes.iter().fold(false, |found, &byte| found | (byte == 0))
}
