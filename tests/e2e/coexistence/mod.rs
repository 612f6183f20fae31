//! The host beside other tools, people who edit by hand, quotas and CRDs from charts.

mod adoption;
mod advice;
mod hand_edits;
mod installed_crds;
mod journals;
mod pausing;
mod replacing;

use crate::lab::*;

const CONTAINER: &str = "/spec/template/spec/containers/0";

/// A Deployment whose container has these fields too.
fn deployment(name: &str, container: Value) -> Value {
    let mut deployment = workload("Deployment", name);
    let own = deployment.pointer_mut(CONTAINER).unwrap();
    *own = with(own.take(), container);
    deployment
}

fn service(name: &str, spec: Value) -> Value {
    with(named("Service", name), json!({"spec": spec}))
}

/// A subject of the child's name, once it has made the child.
fn making(lab: &Lab, puppet: &Puppet, child: &Value, options: Value) -> Value {
    let subject = puppet.subject(text(&child["metadata"]["name"]), json!([["ensure", child, options]]));
    lab.await_ready(&lab.create(subject))
}

/// Gives the subject another plan for its child, and returns the child once that has been carried out.
fn replan(lab: &Lab, subject: &Value, child: &Value, options: Value) -> Value {
    lab.direct(subject, json!([["ensure", child, options]]));
    lab.await_ready(subject);
    lab.get(child)
}

/// Runs kubectl with an object as its file.
fn kubectl_with(lab: &Lab, arguments: &[&str], object: &Value) {
    std::fs::write(lab.file("object.json"), object.to_string()).unwrap();
    succeed(lab.kubectl(arguments).arg("-f").arg(lab.file("object.json")));
}

/// A plugin with a kind whose spec has this schema, for others' children. It must be run too.
fn custom_kind(lab: &Lab, spec: Value) -> Puppet {
    let schema = "/crds/0/spec/versions/0/schema/openAPIV3Schema/properties/spec";
    Puppet::new(lab, "custom", json!({"for": {"labels": "never"}}))
        .edited(|manifest| *manifest.pointer_mut(schema).unwrap() = spec)
}
