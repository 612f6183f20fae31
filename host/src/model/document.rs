//! An object's JSON text, and where in it lie the two members that every reconcile reads. The rest can be large.

use std::{
    borrow::{Borrow, Cow},
    collections::BTreeMap,
    ops::Range,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

/// Members left unparsed, so that no depth of nesting in one object can fail a whole list.
pub type RawMembers<'a> = BTreeMap<Name<'a>, &'a RawValue>;

/// A member's name, which is copied only if it has escapes.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// The default if there is no such member.
pub fn member<'a, T: Deserialize<'a> + Default>(members: &RawMembers<'a>, name: &str) -> serde_json::Result<T> {
    members.get(name).map_or_else(|| Ok(T::default()), |member| serde_json::from_str(member.get()))
}

pub struct Document {
    text: Box<str>,
    metadata: Range<u32>,
    status: Range<u32>,
}

impl Document {
    pub fn join(members: &RawMembers<'_>) -> Self {
        // The exact size, unless a name needs escapes: shrinking afterwards would leave holes in the heap.
        let size: usize = members.iter().map(|(name, value)| name.0.len() + value.get().len() + r#""":,"#.len()).sum();
        let (mut text, mut metadata, mut status) = (String::with_capacity(size + 1), 0..0, 0..0);
        text.push('{');
        for (Name(name), value) in members {
            text.push_str(if text.len() > 1 { "," } else { "" });
            match name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                true => text.extend(["\"", name, "\":"]),
                false => text.extend([&Value::from(&**name).to_string(), ":"]),
            }
            let place = text.len() as u32..(text.len() + value.get().len()) as u32;
            match &**name {
                "metadata" => metadata = place,
                "status" => status = place,
                _ => {}
            }
            text.push_str(value.get());
        }
        text.push('}');
        Self { text: text.into(), metadata, status }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn metadata<T: DeserializeOwned + Default>(&self) -> T {
        self.parse(&self.metadata)
    }

    pub fn status<T: DeserializeOwned + Default>(&self) -> T {
        self.parse(&self.status)
    }

    fn parse<T: DeserializeOwned + Default>(&self, place: &Range<u32>) -> T {
        let member = self.text.get(place.start as usize..place.end as usize);
        member.and_then(|member| serde_json::from_str(member).ok()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_members_are_joined_as_serde_would_and_found_again() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let (names, count) = (["", "a\"é\n", "metadata", "spec", "status", "z"], rng.usize(..7));
            let whole =
                Value::from_iter(rng.choose_multiple(names, count).into_iter().map(|name| (name, json!([name]))));
            let text = whole.to_string();
            let document = Document::join(&serde_json::from_str(&text).unwrap());
            assert_eq!(document.text(), text);
            assert_eq!([&document.metadata::<Value>(), &document.status()], [&whole["metadata"], &whole["status"]]);
        }
    }
}
