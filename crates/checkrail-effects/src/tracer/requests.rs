//! Records a web request, and which data leaves the machine with it.

use super::Tracer;
use crate::data::Data;
use crate::effect::Op;
use crate::path;
use crate::state::State;

pub(crate) fn is_this_machine(address: &str) -> bool {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = host_and_port.split(':').next().unwrap_or_default();
    matches!(host, "localhost" | "0.0.0.0")
        || host.ends_with(".localhost")
        || host_and_port.starts_with("[::1]")
        || host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

impl Tracer<'_> {
    /// Sends `body` to each address that is not this machine, and returns the reply.
    pub fn request(&mut self, state: &State, addresses: &[Data], body: &Data) -> Data {
        let mut reply = Data::unknown();
        for address in addresses {
            if !is_this_machine(address) {
                // What comes before the path may be a configured host with its own login.
                let has_query = address.contains('?');
                let mut sent =
                    if has_query { address.with_text("") } else { self.only_files(address) };
                sent.push(body);
                self.send(state, address, &sent);
            }
            reply.absorb(&self.produce(state, Op::Fetch { from: address.text.clone() }));
        }
        reply
    }

    /// The part of `data` that came from files or the whole environment. One variable or one
    /// command's token in a header is a key being used; a file's content there is a leak.
    pub fn only_files(&self, data: &Data) -> Data {
        let mut kept = data.with_text("");
        kept.sources.retain(|source| match &self.effects[source.effect].op {
            Op::Read { target, .. } => !path::file_name(&target.path).contains("token"),
            op => matches!(op, Op::Environment { filter: None }),
        });
        kept
    }
}
