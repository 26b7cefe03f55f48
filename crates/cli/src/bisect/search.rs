//! The search for a set of functions that fails, and passes without any one of them.

/// The culprits among `count` functions, highest first; or `None` if the test contradicts itself.
///
/// `fails(first, found)` tries the functions below `first` along with those `found`. It is known to pass with none
/// and to fail with all, and is never asked about none. Its last call is for the culprits alone.
pub fn culprits<E>(
    count: usize,
    mut fails: impl FnMut(usize, &[usize]) -> Result<bool, E>,
) -> Result<Option<Vec<usize>>, E> {
    let (mut found, mut failing) = (Vec::new(), count);
    while failing > 0 {
        let mut passing = 0;
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            *(if fails(middle, &found)? { &mut failing } else { &mut passing }) = middle;
        }
        found.push(passing);
        if fails(0, &found)? {
            return Ok(Some(found));
        }
        failing = passing;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::culprits;

    #[test]
    fn finds_every_set_that_fails_together() {
        for set in 1..256 {
            let guilty: Vec<usize> = (0..8).rev().filter(|bit| set >> bit & 1 == 1).collect();
            let fails = |first, found: &[usize]| {
                Ok::<_, ()>(guilty.iter().all(|number| *number < first || found.contains(number)))
            };
            assert_eq!(culprits(8, fails), Ok(Some(guilty.clone())));
        }
    }

    #[test]
    fn notices_a_test_that_stops_failing() {
        assert_eq!(culprits(8, |_, _| Ok::<_, ()>(false)), Ok(None));
    }
}
