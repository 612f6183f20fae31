//! A mutex that is never held together with another, so that there is no lock order to get wrong.

use std::{
    cell::Cell,
    ops::{Deref, DerefMut},
};

use parking_lot::{Mutex, MutexGuard};

thread_local! {
    static IS_HOLDING: Cell<bool> = const { Cell::new(false) };
}

/// In a debug build, and so in every test, taking one while holding another panics.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Guard<'a, T>(MutexGuard<'a, T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[track_caller]
    pub fn lock(&self) -> Guard<'_, T> {
        debug_assert!(!IS_HOLDING.replace(true), "this thread holds a lock already");
        Guard(self.0.lock())
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            IS_HOLDING.set(false);
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "holds a lock already"]
    fn a_second_lock_is_refused() {
        let (first, second) = (Lock::new(1), Lock::new(2));
        let _both = (first.lock(), second.lock());
    }
}
