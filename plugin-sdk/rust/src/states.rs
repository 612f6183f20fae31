//! State machines.

use crate::Context;

/// Declares an enum of states, each with those that may follow it.
///
/// ```
/// # use peapod_sdk::prelude::*;
/// states! {
///     enum Phase {
///         Starting => [Running, Failed],
///         Running => [Starting],
///         Failed => [Starting],
///     }
/// }
/// assert_eq!(Phase::Running.successors(), [Phase::Starting]);
/// ```
#[macro_export]
macro_rules! states {
    ($(#[$outer:meta])* $visibility:vis enum $name:ident {
        $($(#[$inner:meta])* $state:ident => [$($next:ident),* $(,)?]),+ $(,)?
    }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$inner])* $state),+
        }

        impl $crate::State for $name {
            const ALL: &'static [Self] = &[$(Self::$state),+];

            fn name(self) -> &'static str {
                match self { $(Self::$state => stringify!($state)),+ }
            }

            fn successors(self) -> &'static [Self] {
                match self { $(Self::$state => &[$(Self::$next),*]),+ }
            }
        }
    };
}

/// What [`states!`] implements.
pub trait State: Copy + 'static {
    const ALL: &'static [Self];

    fn name(self) -> &'static str;
    fn successors(self) -> &'static [Self];
}

/// States.
impl<Spec, Status> Context<Spec, Status> {
    /// The subject is in this state. The last call wins, and with none the state stays.
    ///
    /// Work the state out from what exists, not from the state before: a call may skip any number of states.
    pub fn enter(&self, state: impl State) {
        self.host.enter(state.name());
    }

    /// The state that an earlier call entered, on a kind of the plugin's own.
    pub fn state<S: State>(&self) -> Option<S> {
        S::ALL.iter().copied().find(|state| self.subject["status"]["phase"] == state.name())
    }
}
