//! Deletes objects whose time to live has run out.

use peapod_sdk::prelude::*;

/// A duration since the object's creation, such as `90m` or `7d`.
const TTL: &str = "janitor.peapod.dev/ttl";

plugin!(
    sweeping(CONFIG_MAP),
    sweeping(DEPLOYMENT),
    sweeping(JOB),
    sweeping(NAMESPACE),
    sweeping(POD),
    sweeping(SECRET),
    sweeping(SERVICE)
);

fn sweeping(kind: Kind) -> Controller {
    Controller::existing(kind, reconcile).when_annotated(TTL).removes(kind)
}

fn reconcile(cx: &Context) -> Result {
    let text = cx.subject.annotation(TTL).unwrap_or_default();
    let ttl = humantime::parse_duration(text.trim()).or_stall(format!("{TTL} must be a duration such as 90m or 7d"))?;
    let created = humantime::parse_rfc3339(cx.subject["metadata"]["creationTimestamp"].as_str().unwrap_or_default())?;
    match ttl.checked_sub(cx.now().duration_since(created).unwrap_or_default()) {
        Some(left) => cx.wake_after(left),
        None => {
            cx.event(Severity::Normal, "Expired", format!("Its time to live of {text} has run out"));
            cx.remove(&cx.subject);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use peapod_sdk::testing::Given;

    use super::*;

    #[test]
    fn an_object_goes_only_when_a_valid_time_to_live_has_passed() {
        let after_an_hour = |ttl: &str| {
            let subject = json!({"metadata": {"creationTimestamp": "1970-01-01T00:00:00Z", "annotations": {TTL: ttl}}});
            let planned =
                Given::subject(subject).now(SystemTime::UNIX_EPOCH + Duration::from_secs(3600)).run(reconcile);
            (planned.removed.len(), planned.wake_after.map(|left| left.as_secs()), planned.outcome.is_ok())
        };
        assert_eq!(
            ["59m", "1h 30m", "", "30"].map(after_an_hour),
            [(1, None, true), (0, Some(1800), true), (0, None, false), (0, None, false)]
        );
    }
}
