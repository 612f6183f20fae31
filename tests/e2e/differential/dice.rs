//! Seeded choices among JSON values.

use std::cell::RefCell;

use crate::lab::*;

/// Shared, so that one choice can be among the options of another.
pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn below(&self, count: usize) -> usize {
        self.0.borrow_mut().usize(..count)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn among<'a, T>(&self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// An item of a JSON list.
    pub fn pick(&self, choices: Value) -> Value {
        self.among(choices.as_array().unwrap()).clone()
    }

    /// `base`, with each item of a JSON list merged into it once in `count` times.
    pub fn sprinkle(&self, base: Value, count: usize, extras: Value) -> Value {
        extras.as_array().unwrap().iter().filter(|_| self.one_in(count)).cloned().fold(base, with)
    }
}
