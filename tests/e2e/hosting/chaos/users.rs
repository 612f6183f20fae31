//! Users who make, edit and delete subjects, and a record of what they wanted when.

use super::{rig::MIRRORS, *};

pub const SUBJECTS: [(&str, &str); 8] = [
    ("Greeting", "hello"),
    ("Website", "blog"),
    ("Website", "docs"),
    ("WebApp", "shop"),
    ("Tenant", "team"),
    ("ScrapeConfig", "prometheus"),
    ("Monitor", "shop"),
    ("Secret", "registry"),
];
const TO: &str = "secret-mirror.peapod.dev/to";

/// One wish for a subject. It may have been in force from before it was sent until after the next had been stored.
struct Wish {
    /// Null for none.
    fields: Value,
    from: Instant,
    until: Option<Instant>,
}

#[derive(Default)]
pub struct Users {
    wishes: [Vec<Wish>; 8],
    /// By subject: its last wish waits for an object of its name to go.
    pending: [bool; 8],
}

impl Users {
    pub fn begin(&mut self, rig: &Rig, rng: &mut Rng) {
        (0..SUBJECTS.len()).for_each(|index| self.wish(rig, index, fields(SUBJECTS[index].0, rng), ""));
    }

    pub fn act(&mut self, rig: &Rig, rng: &mut Rng) {
        let index = rng.usize(..SUBJECTS.len());
        // A deletion, an edit, or both in a row, which is a new subject under an old name.
        let (choice, policy) = (rng.u8(..6), rng.choice(["Background", "Foreground"]).unwrap());
        if choice < 2 {
            self.wish(rig, index, Value::Null, policy);
        }
        if choice > 0 {
            self.wish(rig, index, fields(SUBJECTS[index].0, rng), "");
        }
    }

    /// The clean cluster gets only the last wishes, so that it shows what they mean with no history at all.
    pub fn finish(&mut self, rig: &Rig) {
        for ((kind, name), wishes) in SUBJECTS.into_iter().zip(&self.wishes) {
            let last = wishes.last().map(|wish| &wish.fields).filter(|fields| !fields.is_null());
            last.into_iter().for_each(|fields| drop(rig.clean.create(with(named(kind, name), without_nulls(fields)))));
        }
        eventually("every subject that was deleted has gone", || {
            (0..SUBJECTS.len()).for_each(|index| self.store(rig, index, ""));
            if self.pending == [false; 8] { Ok(()) } else { Err(format!("{:?}", self.pending)) }
        });
    }

    pub fn leave(&mut self, rig: &Rig) {
        SUBJECTS.iter().for_each(|(kind, name)| rig.clean.try_delete(&named(kind, name)));
        (0..SUBJECTS.len()).for_each(|index| self.wish(rig, index, Value::Null, "Background"));
        eventually("nothing is left", || {
            checks::await_quiet(rig);
            let left = Vec::from_iter(rig.labs().into_iter().flat_map(|lab| checks::snapshot(lab).into_keys()));
            if left.is_empty() { Ok(()) } else { Err(left.join("\n")) }
        });
    }

    /// Whether some subject wanted this child, as in `configmaps chaos/hello`, for the whole of this time.
    pub fn wanted(&self, child: &str, from: Instant, until: Instant) -> bool {
        self.wishes.iter().zip(SUBJECTS).any(|(wishes, subject)| {
            let overlaps = |wish: &&Wish| wish.from <= until && wish.until.is_none_or(|end| end >= from);
            let wants = |wish: &Wish| children(subject, &wish.fields).iter().any(|wanted| wanted == child);
            !wishes.is_empty() && wishes.iter().filter(overlaps).all(wants)
        })
    }

    fn wish(&mut self, rig: &Rig, index: usize, fields: Value, policy: &str) {
        self.wishes[index].push(Wish { fields, from: Instant::now(), until: None });
        self.pending[index] = true;
        self.store(rig, index, policy);
    }

    fn store(&mut self, rig: &Rig, index: usize, policy: &str) {
        let (subject, wishes) = (named(SUBJECTS[index].0, SUBJECTS[index].1), &mut self.wishes[index]);
        let (Wish { fields, .. }, earlier) = wishes.split_last_mut().unwrap();
        let (lab, pending) = (&rig.site.lab, &mut self.pending[index]);
        *pending = *pending
            && match lab.get(&subject) {
                _ if fields.is_null() => lab.try_delete_with(&subject, policy).is_err_and(|(code, _)| code != 404),
                Value::Null => lab.try_create(&with(subject, without_nulls(fields))).is_err(),
                live if live["metadata"]["deletionTimestamp"].is_string() => true,
                _ => lab.try_patch(&subject, fields.clone()).is_none(),
            };
        if !*pending {
            earlier.iter_mut().for_each(|wish| _ = wish.until.get_or_insert_with(Instant::now));
        }
    }
}

fn without_nulls(fields: &Value) -> Value {
    let mut members = fields.as_object().unwrap().clone();
    peapod_host::model::json::drop_nulls(&mut members);
    members.into()
}

/// As a merge patch that leaves nothing of an earlier one.
fn fields(kind: &str, rng: &mut Rng) -> Value {
    let (word, to) = (format!("v{}", rng.u8(..4)), rng.choice(["", "east", "west", "*"]));
    let mut maybe = |value: Value| rng.bool().then_some(value);
    let spec = match kind {
        "Greeting" => json!({"name": word}),
        "Website" => {
            let (ingress, replicas) = (maybe(json!({"host": format!("{word}.example.com")})), maybe(json!(0)));
            json!({"content": word, "ingress": ingress, "replicas": replicas})
        }
        "WebApp" => {
            json!({"image": "shop", "version": word, "migrate": maybe(json!(["m"])), "backup": maybe(json!(["b"]))})
        }
        "Tenant" => {
            let app = json!({"image": "app", "version": word, "replicas": 0});
            json!({"quota": {"secrets": &word[1..]}, "apps": {"one": maybe(app.clone()), "two": maybe(app)}})
        }
        "ScrapeConfig" => json!({"intervalSeconds": maybe(json!(60))}),
        "Monitor" => json!({"targets": [format!("{word}:80")], "path": maybe(json!("no-slash"))}),
        _ => return json!({"metadata": {"annotations": {TO: to}}, "stringData": {"key": word}}),
    };
    json!({"spec": spec})
}

/// Those that last. Jobs and Pods come and go.
fn children((kind, name): (&str, &str), fields: &Value) -> Vec<String> {
    let (spec, own) = (&fields["spec"], |resource: &str, suffix: &str| format!("{resource} chaos/{name}{suffix}"));
    let server = [own("deployments", ""), own("services", "")];
    match kind {
        _ if fields.is_null() => Vec::new(),
        "Greeting" | "ScrapeConfig" => vec![own("configmaps", "")],
        "Website" => {
            let files = [own("configmaps", "-site"), own("configmaps", "-nginx"), own("secrets", "-password")];
            files.into_iter().chain(server).chain(spec["ingress"].is_object().then(|| own("ingresses", ""))).collect()
        }
        "WebApp" => server.into(),
        "Tenant" => {
            let apps = spec["apps"].as_object().unwrap().iter().filter(|(_, app)| app.is_object());
            apps.map(|(app, _)| format!("webapps {name}/{app}"))
                .chain([format!("resourcequotas {name}/tenant")])
                .collect()
        }
        "Secret" => {
            let chosen =
                MIRRORS.iter().filter(|mirror| ["*", mirror].contains(&text(&fields["metadata"]["annotations"][TO])));
            chosen.map(|mirror| format!("secrets {mirror}/{name}")).collect()
        }
        _ => Vec::new(),
    }
}
