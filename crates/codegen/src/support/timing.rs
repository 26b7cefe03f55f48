//! The time that each stage takes.

use std::time::{Duration, Instant};

/// One thread's stopwatch. Unless it is enabled, it never reads the clock.
#[derive(Debug, Default)]
pub struct Timer {
    last: Option<Instant>,
    /// In the order of first mention.
    pub stages: Vec<(&'static str, Duration)>,
}

impl Timer {
    /// Starts the clock if `enabled`. The time since the last lap goes to no stage.
    #[inline]
    pub fn start(&mut self, enabled: bool) {
        self.last = enabled.then(Instant::now);
    }

    /// Gives the time since the last lap to `stage`.
    #[inline]
    pub fn lap(&mut self, stage: &'static str) {
        if let Some(last) = self.last {
            let now = Instant::now();
            self.last = Some(now);
            self.add(stage, now - last);
        }
    }

    /// Moves the times of `other` here.
    pub fn absorb(&mut self, other: &mut Self) {
        for (stage, time) in other.stages.drain(..) {
            self.add(stage, time);
        }
    }

    fn add(&mut self, stage: &'static str, time: Duration) {
        match self.stages.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, total)) => *total += time,
            None => self.stages.push((stage, time)),
        }
    }
}
