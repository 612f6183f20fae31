//! All that happens to the disturbed cluster alone, and must leave no trace.

use rustix::process::Signal;

use super::{rig::PLUGINS, users::SUBJECTS, *};

type Edit = fn(&mut Value);

/// Of a list's key or a one-of in a website's children. The merge of each with the plan is invalid.
const CONFLICTING_EDITS: [(&str, Edit); 4] = [
    ("Service", |spec| spec["ports"][0]["port"] = json!(8081)),
    ("Deployment", |spec| spec["template"]["spec"]["containers"][0]["ports"][0]["containerPort"] = json!(9)),
    ("Deployment", |spec| {
        spec["template"]["spec"]["containers"][0]["readinessProbe"] = json!({"exec": {"command": ["true"]}})
    }),
    ("Deployment", |spec| {
        let volume = &mut spec["template"]["spec"]["volumes"][0];
        *volume = json!({"name": volume["name"], "emptyDir": {}});
    }),
];

#[derive(Default)]
pub struct Mischief {
    /// Objects that no host may touch, as they were made.
    pub strangers: Vec<Value>,
    /// The uids of the children whose owner reference was taken away.
    orphaned: Vec<String>,
}

impl Mischief {
    pub fn act(&mut self, rig: &mut Rig, rng: &mut Rng) {
        let (slot, lab, mut dice) = (rng.usize(..2), &rig.site.lab, rng.fork());
        let (child, drift) = child(rng);
        if rng.u8(..4) == 0 {
            return self.meddle(rig, rng);
        }
        match rng.u8(..if rig.spares_hosts { 15 } else { 20 }) {
            0 | 1 => {
                let drifted = lab.try_patch(&child, drift);
                self.orphaned.extend(drifted.filter(is_orphan).as_ref().map(uid));
            }
            2 | 3 => lab.try_delete(&child),
            // A child that loses its label just as it ceases to be wanted cannot be found, so these are never pruned.
            4 if child["kind"] != "Ingress" && child["metadata"]["namespace"].is_null() => {
                lab.try_patch(&child, json!({"metadata": {"labels": {"peapod.dev/owner": null}}}));
            }
            4 | 5 => self.imitate(lab, &child, false),
            6 | 7 if child["metadata"]["namespace"].is_null() => self.imitate(lab, &child, true),
            6..=8 => {
                let (plugin, version) = (dice.usize(..PLUGINS.len()), dice.usize(..2));
                rig.site.edit(&named("Plugin", PLUGINS[plugin]), json!({"image": rig.images[plugin][version]}));
            }
            9 => rig.proxies.iter().for_each(|proxy| proxy.steer(Flow::Cut, |_| dice.bool())),
            10 | 11 => rig.proxies.iter().for_each(|proxy| proxy.steer(Flow::Held, |_| dice.u8(..3) == 0)),
            12 => rig.proxies.iter().for_each(|proxy| proxy.steer(Flow::Open, |_| true)),
            13 | 14 => make_flaky(rig, &mut dice),
            15 | 16 => rig.restart(slot),
            17 => rig.hosts[slot].signal(Signal::TERM),
            18 => {
                rig.hosts[slot].signal(Signal::STOP);
                rig.hosts[1 - slot].signal(Signal::CONT);
            }
            _ => rig.proxies[slot].disturb(|_| Some(Fault::Drop)),
        }
    }

    /// What people do by hand.
    fn meddle(&mut self, rig: &Rig, rng: &mut Rng) {
        let (lab, (kind, name)) = (&rig.site.lab, rng.choice(SUBJECTS).unwrap());
        let subject = lab.get(&named(kind, name));
        match rng.u8(..6) {
            0 | 1 => drop(lab.try_patch(&named(kind, name), paused(!is_paused(&subject)))),
            // A replace drops finalizers too. A subject that is deleted before they are back leaves its far children.
            2 if ["Greeting", "Website", "ScrapeConfig"].contains(&kind) && !subject.is_null() => {
                let metadata = json!({"metadata": {"resourceVersion": version(&subject)}, "spec": subject["spec"]});
                lab.try_replace(&with(named(kind, name), metadata));
            }
            _ => {
                let (child, edit) = rng.choice(CONFLICTING_EDITS).unwrap();
                let mut live = lab.get(&named(child, rng.choice(["blog", "docs"]).unwrap()));
                if !live.is_null() {
                    edit(&mut live["spec"]);
                    lab.try_replace(&live);
                }
            }
        }
    }

    pub fn resume_all(&self, rig: &Rig) {
        for (kind, name) in SUBJECTS {
            rig.site.lab.try_patch(&named(kind, name), paused(false));
        }
    }

    /// Takes the strangers away: those in a child's place, or the copies.
    pub fn withdraw(&self, rig: &Rig, copies: bool) {
        let lab = &rig.site.lab;
        for stranger in
            self.strangers.iter().filter(|stranger| text(&stranger["metadata"]["name"]).starts_with("copy-") == copies)
        {
            let live = lab.get(stranger);
            if uid(&live) == uid(stranger) {
                lab.delete(stranger);
            }
            // No watch shows a stranger's going, and the retry of a subject that it blocked is minutes away.
            let owner = text(&stranger["metadata"]["name"]).split('-').next().unwrap();
            for (kind, name) in SUBJECTS.into_iter().filter(|(_, name)| *name == owner) {
                for mark in [json!("now"), Value::Null] {
                    lab.try_patch(&named(kind, name), json!({"metadata": {"labels": {"retry": mark}}}));
                }
            }
        }
    }

    /// A child that is orphaned unseen just before its subject's deletion stays, as after `--cascade=orphan`.
    pub fn collect_orphan(&self, rig: &Rig) {
        let live = rig.site.lab.get(&named("Secret", "blog-password"));
        let is_wanted = !rig.clean.get(&named("Website", "blog")).is_null();
        if !is_wanted && !live.is_null() && is_orphan(&live) && self.orphaned.contains(&uid(&live)) {
            rig.site.lab.try_delete(&live);
        }
    }

    /// An object with a child's content: in its place, or beside it with its labels and annotations.
    fn imitate(&mut self, lab: &Lab, child: &Value, replaces: bool) {
        let mut stranger = lab.get(child);
        if stranger.is_null() || self.strangers.iter().any(|known| uid(known) == uid(&stranger)) {
            return;
        }
        let metadata = stranger["metadata"].take();
        stranger["metadata"] = json!({"name": metadata["name"], "namespace": metadata["namespace"]});
        if replaces {
            lab.try_delete(child);
        } else {
            let name = format!("copy-{}", self.strangers.len());
            stranger["metadata"] =
                json!({"name": name, "labels": metadata["labels"], "annotations": metadata["annotations"]});
        }
        self.strangers.extend(lab.try_create(&stranger));
    }
}

pub fn make_flaky(rig: &Rig, rng: &mut Rng) {
    for proxy in &rig.proxies {
        let (mut rng, one_in, spares_leases) = (rng.fork(), rng.choice([5, 12, 40]).unwrap(), rig.spares_hosts);
        proxy.disturb(move |call| {
            let delay = Fault::Delay(Duration::from_millis(rng.u64(..3000)));
            let expired = Fault::Answer(if call.verb == "watch" { 410 } else { 503 });
            let faults =
                [delay, Fault::Drop, Fault::Silence, Fault::LoseReply, Fault::Answer(429), Fault::Answer(500), expired];
            rng.choice(faults).filter(|_| rng.u8(..one_in) == 0 && !(spares_leases && call.resource == "leases"))
        });
    }
}

fn is_paused(subject: &Value) -> bool {
    subject["metadata"]["annotations"]["peapod.dev/paused"].is_string()
}

fn is_orphan(child: &Value) -> bool {
    child["metadata"]["ownerReferences"].is_null()
}

/// A child, and a change to a field that its plugin sets.
fn child(rng: &mut Rng) -> (Value, Value) {
    let replicas = json!({"spec": {"replicas": 2}});
    let children = [
        (named("ConfigMap", "hello"), json!({"data": {"message": "theirs"}})),
        (named("ConfigMap", "blog-site"), json!({"data": {"index.html": null}})),
        (named("Secret", "blog-password"), json!({"metadata": {"ownerReferences": []}})),
        (named("Deployment", "docs"), replicas.clone()),
        (named("Deployment", "shop"), replicas),
        (named("Ingress", "blog"), json!({"spec": {"rules": [{"host": "theirs.example.com"}]}})),
        (named("Ingress", "docs"), json!({"metadata": {"labels": {"app.kubernetes.io/name": "theirs"}}})),
        (in_namespace(named("Secret", "registry"), "east"), json!({"stringData": {"key": "theirs"}})),
    ];
    rng.choice(children).unwrap()
}
