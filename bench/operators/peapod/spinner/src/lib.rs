use peapod_sdk::prelude::*;

fn reconcile(_: &Context) -> Result {
    loop {
        std::hint::spin_loop();
    }
}

plugin!(name = "self0000", Controller::existing(Kind::new("self0000.bench.test/v1", "Widget"), reconcile));
