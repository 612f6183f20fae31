//! What the host remembers of each apply: enough to skip a needless one, and to stay out of a fight.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{
    engine::{Amendment, Part},
    model::{
        Backoff, Fault, Object, Reason, Target,
        json::{departures, fingerprint},
    },
};

/// Drift is undone at once this many times in a row. After that it is a fight.
const FREE_CORRECTIONS: u32 = 5;
const FIGHT: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(300) };
/// An object left alone for this long, beyond any delay, starts its count again.
const RESET_AFTER: Duration = Duration::from_secs(60);

/// One apply that the plan asks for.
pub struct Intended<'a> {
    pub target: &'a Target,
    pub manager: &'a str,
    pub part: Part,
    sent: u64,
    body: &'a Value,
    /// A JSON pointer to the part of the object that the cache holds.
    visible: &'static str,
}

impl<'a> Intended<'a> {
    pub fn new(target: &'a Target, manager: &'a str, part: Part, body: &'a Value) -> Self {
        Self { target, manager, part, sent: fingerprint(body), body, visible: "" }
    }

    pub fn amendment(amendment: &'a Amendment, manager: &'a str) -> Self {
        let Amendment { target, part, body, .. } = amendment;
        Self {
            visible: if target.kind().is_bulky() { "/metadata" } else { "" },
            ..Self::new(target, manager, *part, body)
        }
    }

    /// The uid and the fields that the host holds, since whoever changes or removes a field takes it away. A late write
    /// of its own, or a restore of etcd, changes only their values: so also where those depart from the plan.
    fn held(&self, object: &Object) -> u64 {
        let mut managers = object.managers.iter();
        let applied = managers
            .find(|manager| manager.applied && *manager.name == *self.manager && Part::of(manager) == self.part);
        let live = object.value();
        let both = self.body.pointer(self.visible).zip(live.pointer(self.visible));
        let departures = both.map(|(planned, live)| departures(planned, live));
        fingerprint(&(&object.uid, applied.map(|manager| manager.fields), departures))
    }
}

#[derive(Default)]
pub struct Applied {
    sent: Option<u64>,
    held: u64,
    fight: Option<Box<Fight>>,
}

struct Fight {
    corrections: u32,
    next_correction: Instant,
    rivals: Vec<Box<str>>,
}

impl Applied {
    pub fn is_known(&self) -> bool {
        self.sent.is_some()
    }

    /// Whether `live` still has all that an identical apply gave it.
    pub fn stands(&self, intended: &Intended<'_>, live: &Object) -> bool {
        self.sent == Some(intended.sent) && self.held == intended.held(live)
    }

    /// When a correction that is being held back may be made.
    pub fn held_until(&self) -> Option<Instant> {
        self.fight.as_ref().map(|fight| fight.next_correction).filter(|end| *end > Instant::now())
    }

    /// Refuses a correction that comes too soon. A changed plan is never held back.
    pub fn admit(&mut self, intended: &Intended<'_>) -> Result<(), Fault> {
        // A write that fails may have landed all the same, so nothing stands until it is confirmed.
        self.held = 0;
        let too_soon = self.sent == Some(intended.sent) && self.held_until().is_some();
        let Some(fight) = self.fight.as_ref().filter(|_| too_soon) else { return Ok(()) };
        let rival = match fight.rivals.as_slice() {
            [] => "something keeps deleting it or its fields".to_owned(),
            rivals => format!("the field manager {} keeps changing it", rivals.join(" and ")),
        };
        let advice = "stop the other writer, or have the plugin leave those fields out";
        Err(Reason::Contested
            .because(format!("corrections to {} are slowed down, because {rival}: {advice}", intended.target)))
    }

    /// Notes that no write was needed, for a reason that needs no memory.
    pub fn skipped(&mut self, intended: &Intended<'_>) {
        if self.sent.replace(intended.sent) != Some(intended.sent) {
            self.held = 0;
        }
    }

    pub fn wrote(&mut self, intended: &Intended<'_>, before: Option<&Object>, after: &Object) {
        let changed = before.is_none_or(|before| !before.is_same_version(after));
        if self.sent == Some(intended.sent) && changed {
            let recent = self.fight.take().filter(|fight| fight.next_correction.elapsed() < RESET_AFTER);
            let corrections = recent.map_or(0, |fight| fight.corrections).saturating_add(1);
            let delay =
                corrections.checked_sub(FREE_CORRECTIONS).map_or(Duration::ZERO, |excess| FIGHT.after(excess + 1));
            let managers = before
                .into_iter()
                .flat_map(|before| &before.managers)
                .filter(|manager| Part::of(manager) == intended.part);
            let lost_fields =
                managers.filter(|manager| *manager.name != *intended.manager && !after.managers.contains(manager));
            let rivals = lost_fields.map(|manager| manager.name.clone()).collect();
            self.fight = Some(Fight { corrections, next_correction: Instant::now() + delay, rivals }.into());
        }
        (self.sent, self.held) = (Some(intended.sent), intended.held(after));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Key, crd};

    #[test]
    fn after_a_write_of_unknown_fate_the_plan_before_it_is_applied_again() {
        let target = Target { resource: crd::resource().into(), key: Key::default() };
        let bodies = [json!(1), json!(2)];
        let [first, second] = bodies.each_ref().map(|body| Intended::new(&target, "manager", Part::Main, body));
        let (mut memory, live) = (Applied::default(), Object::sample(json!({})));
        memory.wrote(&first, None, &live);
        assert!(memory.stands(&first, &live));
        memory.admit(&second).unwrap();
        assert!(!memory.stands(&first, &live));
    }
}
