use peapod_sdk::{
    http::{Failure, Response},
    prelude::*,
    testing::Given,
};

use crate::{CREATING, reconcile};

#[test]
fn the_intent_to_create_stands_only_if_the_server_may_have_acted() {
    let reply = |status| Ok(Response { status, body: br#"{"login": "me"}"#.to_vec(), ..Response::default() });
    let token = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "gitea"}, "data": {"token": "dA=="}});
    let given = Given::spec(json!({"server": "https://git.example.com", "owner": "me"})).object(token);
    for (answer, stands) in [
        (reply(409), false),
        (Err(Failure::NotSent("".into())), false),
        (reply(502), true),
        (Err(Failure::Unknown("".into())), true),
    ] {
        let server = move |request: &http::Request| match request.method.as_str() {
            "POST" => answer.clone(),
            _ => reply(if request.url.ends_with("/user") { 200 } else { 404 }),
        };
        let given = given.clone().server(server);
        assert_eq!(given.run(reconcile).journal.contains_key(CREATING), stands);
        assert!(
            given.note(CREATING, "test").run(reconcile).journal.contains_key(CREATING),
            "an earlier attempt may still land"
        );
    }
}
