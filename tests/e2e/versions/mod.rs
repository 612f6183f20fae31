//! Changing an API under `peapod run PLUGIN`: the guard on CRDs, conversion and admission.

mod admission;
mod conversion;
mod guard;
mod offline;

use crate::lab::*;

const SERVE: &str = "--webhook-listen=127.0.0.1:0";

fn lab(name: &str) -> Lab {
    Lab::on(WEBHOOK_CLUSTER.clone(), name)
}

/// The message with which the server refuses to create it.
#[track_caller]
fn refusal(lab: &Lab, object: &Value) -> String {
    lab.try_create(object).unwrap_err().1
}
