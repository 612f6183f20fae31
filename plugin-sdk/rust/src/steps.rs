//! A reconcile made of small steps.

use crate::{Context, Result, Stop};

/// The name of a step's condition, and its function. Test one alone with [`Given::run`](crate::testing::Given::run).
pub type Step<'a, Spec, Status> = (&'a str, &'a dyn Fn(&Context<Spec, Status>) -> Result);

/// Steps.
impl<Spec, Status> Context<Spec, Status> {
    /// Runs steps in order, each with a condition of its own.
    ///
    /// The first that does not return `Ok` stops the rest. Their conditions become Unknown and, as
    /// long as the result is passed on, their children stay as they are.
    pub fn steps(&self, steps: &[Step<'_, Spec, Status>]) -> Result {
        let mut steps = steps.iter();
        for (name, step) in steps.by_ref() {
            if let Err(stop) = step(self) {
                self.set_condition(name, false, stop.reason(), stop.to_string());
                steps.for_each(|(later, _)| self.set_condition(later, None, "Blocked", format!("{name} comes first")));
                return Err(stop);
            }
            self.set_condition(name, true, "Done", "");
        }
        Ok(())
    }

    /// Shows a [`Stop`] in the subject's conditions without ending the plan, so that `Ok(())` still prunes.
    /// It is for a plan that is whole while the subject is not yet ready, and schedules no retry.
    pub fn ready_if(&self, result: Result) {
        if let Err(stop) = result {
            let abnormal = if matches!(stop, Stop::Stalled(_)) { "Stalled" } else { "Reconciling" };
            self.set_condition("Ready", false, stop.reason(), stop.to_string());
            self.set_condition(abnormal, true, stop.reason(), stop.to_string());
        }
    }
}

impl Stop {
    fn reason(&self) -> &'static str {
        match self {
            Self::Waiting(_) => "Waiting",
            Self::Retry(_) => "Retrying",
            Self::Stalled(_) => "Stalled",
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{prelude::*, testing::Given};

    #[test]
    fn a_step_that_waits_stops_the_later_ones() {
        fn plans(cx: &Context) -> Result {
            cx.ensure(json!({}));
            Ok(())
        }
        let planned =
            Given::spec(json!({})).run(|cx| cx.steps(&[("A", &plans), ("B", &|_| waiting("later")), ("C", &plans)]));
        let conditions: Vec<_> =
            planned.conditions.iter().map(|condition| (condition.name.as_str(), condition.holds)).collect();
        assert_eq!(conditions, [("A", Some(true)), ("B", Some(false)), ("C", None)]);
        assert_eq!((planned.outcome, planned.children.len()), (waiting("later"), 1));
    }
}
