//! Runs numbered jobs on several threads, and commits their results in order.
//!
//! Each worker claims the next job, fills a result on its own, and files it under the lock. Whoever files the
//! oldest open job commits it and all finished ones behind it, so no thread exists only to commit. A worker
//! waits while it is a whole window ahead of the oldest job, which bounds the memory in results. Results are
//! recycled, so their buffers are allocated only until they have reached their working size.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many jobs each worker may add to the window. One huge function must not stall the others.
const WINDOW_PER_WORKER: usize = 32;

struct State<R, C> {
    commit: C,
    committed: usize,
    /// The jobs from `committed` on that are claimed, with the results of the finished ones.
    window: VecDeque<Option<R>>,
    spare: Vec<R>,
    stopped: bool,
    waiting: usize,
}

pub struct Queue<R, C> {
    state: Mutex<State<R, C>>,
    has_room: Condvar,
    jobs: usize,
    window: usize,
}

/// Calls `worker` on `workers` threads, of which the calling one is the first, and passes the result of each
/// of `jobs` jobs to `commit`, in order, until that breaks.
pub fn run<R, C>(jobs: usize, workers: usize, commit: C, worker: impl Fn(&Queue<R, C>) + Sync)
where
    R: Default + Send,
    C: FnMut(usize, &mut R) -> ControlFlow<()> + Send,
{
    let state = State {
        commit,
        committed: 0,
        window: VecDeque::new(),
        spare: Vec::new(),
        stopped: false,
        waiting: 0,
    };
    let window = workers.max(1) * WINDOW_PER_WORKER;
    let queue = Queue { state: Mutex::new(state), has_room: Condvar::new(), jobs, window };
    let work = || {
        let _guard = StopOnPanic(&queue);
        worker(&queue);
    };
    thread::scope(|scope| {
        for _ in 1..workers {
            // If the system has no more threads to give, those that run do all the work.
            if thread::Builder::new().spawn_scoped(scope, work).is_err() {
                break;
            }
        }
        work();
    });
}

impl<R, C> Queue<R, C> {
    fn lock(&self) -> MutexGuard<'_, State<R, C>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Default, C: FnMut(usize, &mut R) -> ControlFlow<()>> Queue<R, C> {
    /// Does jobs until none is left. The result that `job` must fill may hold that of an earlier one.
    pub fn serve(&self, mut job: impl FnMut(usize, &mut R)) {
        let mut state = self.lock();
        loop {
            let number = state.committed + state.window.len();
            if state.stopped || number == self.jobs {
                return;
            }
            if state.window.len() >= self.window {
                state.waiting += 1;
                state = self.has_room.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
                continue;
            }
            state.window.push_back(None);
            let mut result = state.spare.pop().unwrap_or_default();
            drop(state);

            job(number, &mut result);

            state = self.lock();
            let position = number - state.committed;
            state.window[position] = Some(result);
            state.commit_finished();
            if position == 0 && state.waiting > 0 {
                self.has_room.notify_all();
            }
        }
    }
}

impl<R, C: FnMut(usize, &mut R) -> ControlFlow<()>> State<R, C> {
    fn commit_finished(&mut self) {
        while !self.stopped
            && let Some(mut result) = self.window.front_mut().and_then(Option::take)
        {
            self.stopped = (self.commit)(self.committed, &mut result).is_break();
            self.window.pop_front();
            self.committed += 1;
            self.spare.push(result);
        }
    }
}

/// Keeps the other workers from waiting forever for the job of one that has panicked.
struct StopOnPanic<'q, R, C>(&'q Queue<R, C>);

impl<R, C> Drop for StopOnPanic<'_, R, C> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().stopped = true;
            self.0.has_room.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Squares the numbers below 1,000, of which the first is slow, and stops after `last`.
    fn squares(workers: usize, last: usize) -> Vec<usize> {
        let mut committed = Vec::new();
        let commit = |number, square: &mut usize| {
            committed.push(*square);
            if number == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        run(1000, workers, commit, |queue| {
            queue.serve(|number, square| {
                if number == 0 {
                    thread::sleep(Duration::from_millis(20));
                }
                *square = number * number;
            });
        });
        committed
    }

    #[test]
    fn commits_in_order_up_to_the_first_break() {
        for workers in [0, 1, 2, 8] {
            for last in [0, 500, 999] {
                assert_eq!(squares(workers, last), (0..=last).map(|n| n * n).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_does_not_leave_the_others_waiting() {
        let commit = |_, (): &mut ()| ControlFlow::Continue(());
        run(1000, 4, commit, |queue| queue.serve(|number, ()| assert_ne!(number, 3)));
    }
}
