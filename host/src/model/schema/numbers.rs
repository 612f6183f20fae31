//! Numbers as the API server has them: 64-bit integers, and floats for all else.
//!
//! It rounds a limit toward zero for `2` but not for `2.0`. Clients differ in which they send, so either may pass.

use std::cmp::Ordering;

use serde_json::Value;

use super::{Fit, walk::Walk};

/// Beyond this, floats skip integers.
const EXACT: f64 = ((1_u64 << 53) - 1) as f64;

pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_f64().filter(|float| is_whole(*float) == Fit::Yes).map(|float| float as i64))
}

pub fn is_integer(value: &Value) -> Fit {
    if value.is_i64() { Fit::Yes } else { value.as_f64().map_or(Fit::No, is_whole) }
}

/// The server forgives some rounding errors.
fn is_whole(float: f64) -> Fit {
    match (float - float.round()).abs() {
        _ if float.abs() > EXACT => Fit::No,
        0.0 => Fit::Yes,
        error if error < 2e-9 * float.abs() => Fit::Perhaps,
        _ => Fit::No,
    }
}

impl Walk<'_> {
    pub fn check_number(&mut self, schema: &Value, value: &Value) -> Result<(), String> {
        let float = value.as_f64().unwrap_or_default();
        let either_way = |as_float: Fit, as_integer: Option<bool>| match as_integer.map(Fit::from) {
            // So large an integer is never sent as a float.
            Some(fit) if float.abs() > EXACT => fit,
            Some(fit) if fit != as_float => Fit::Perhaps,
            _ => as_float,
        };
        for (keyword, exclusive, side, words) in [
            ("minimum", "exclusiveMinimum", Ordering::Greater, ["at least", "more than"]),
            ("maximum", "exclusiveMaximum", Ordering::Less, ["at most", "less than"]),
        ] {
            let (Some(limit), exclusive) = (schema[keyword].as_f64(), schema[exclusive] == true) else { continue };
            let holds = |order: Ordering| order == side || (order.is_eq() && !exclusive);
            let as_float = float.partial_cmp(&limit).is_some_and(holds);
            let fit = either_way(as_float.into(), integer(value).map(|integer| holds(integer.cmp(&(limit as i64)))));
            self.demand(fit, || format!("be {} {limit}", words[usize::from(exclusive)]))?;
        }
        let Some(factor) = schema["multipleOf"].as_f64() else { return Ok(()) };
        let quotient = if factor < 1.0 { 1.0 / factor * float } else { float / factor };
        let as_float = if factor > 0.0 { is_whole(quotient) } else { Fit::No };
        let as_integer = integer(value).map(|integer| factor >= 1.0 && integer % factor as i64 == 0);
        let exact = as_integer.filter(|_| factor.fract() == 0.0).map(Fit::from);
        self.demand(exact.unwrap_or(either_way(as_float, as_integer)), || format!("be a multiple of {factor}"))
    }
}
