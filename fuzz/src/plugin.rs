//! What Terraform and a provider send each other: a request, `|||`, and its reply.

use unstick_core::Rules;
use unstick_plugin::ledger::{HttpBody, Ledgers, Signature};
use unstick_plugin::{
    Call, Handshake, LogLine, Method, ProviderConfig, Reply, Rewrite, SchemaReader, Sighting,
    candidates, facts, identity, newest_configuration,
};

pub fn run(data: &[u8]) {
    let (request, reply) = match data.windows(3).position(|it| it == b"|||") {
        Some(at) => (&data[..at], &data[at + 3..]),
        None => (data, data),
    };
    let line = String::from_utf8_lossy(reply);
    let _ = Handshake::parse(&line);
    crate::json(&LogLine::parse(&line).to_json("now", "provider"));
    LogLine::of_output(reply.to_vec().into()).to_text("now", "provider");
    let sightings = Vec::from_iter(Sighting::in_line(
        &Sighting::patterns(Rules::builtin()),
        &line,
    ));

    read_ledger(&line);

    use Method::*;
    for method in [Apply, Plan, Read, DataSource, Import, Configure] {
        if let Some(call) = Call::decode(method, request.to_vec().into())
            && let Some(reply) = Reply::decode(&call, reply.to_vec().into())
        {
            judge(&call, &reply, &sightings);
        }
    }
    assert_keeps_the_resource(reply);

    let history = [(1, request), (2, reply)].map(|(run, request)| ProviderConfig {
        run,
        request: request.to_vec().into(),
    });
    newest_configuration(&history[0], &history);

    let schema = |pieces: &mut dyn Iterator<Item = &[u8]>| {
        let mut reader = SchemaReader::new(Rules::builtin());
        pieces.for_each(|piece| reader.push(piece));
        format!("{:?}", reader.finish())
    };
    let whole = schema(&mut [reply].into_iter());
    assert_eq!(whole, schema(&mut crate::pieces(reply)));
}

fn read_ledger(log: &str) {
    for provider in ["aws", "azurerm", "google", "oci", "openstack", "other"] {
        let mut ledgers = Ledgers::new(Rules::builtin().request_log(provider));
        let calls = [(); 2].map(|()| ledgers.open(Method::Apply, provider, Signature::default()));
        log.lines().for_each(|line| ledgers.read(line));
        for exchange in calls.iter().flat_map(|&it| ledgers.close(it).exchanges) {
            candidates::candidates(&Default::default(), Some(&exchange), &["*".to_owned()], &[]);
        }
    }
    HttpBody::parse(log).states();
}

fn judge(call: &Call, reply: &Reply, sightings: &[Sighting]) {
    let Some(object) = &reply.object else {
        return;
    };
    let (values, config) = (object.values(), call.config());
    let known = Rules::builtin().type_facts(call.type_name());
    call.fingerprint(&values);
    call.shows_in(&values);
    call.to_read(object);
    object.without(&call.changes());
    facts::import_id(known, &call.planned(), &config);
    facts::may_keep(known, &config);
    facts::matches(known, &values, &config);
    facts::missing(known, &config, &values);
    identity::compare(&values, &config);
    identity::may_take_name(&config, &values);
    if let Some(probe) = &known.log {
        facts::logged_state(probe, &values, sightings);
    }
}

/// The rewriting of a failed create's reply must lose nothing that state needs.
fn assert_keeps_the_resource(reply: &[u8]) {
    let call = Call::decode(Method::Apply, Vec::new().into()).unwrap();
    let Some(edited) = Rewrite::NoBlankIdentity.apply(&call, reply.to_vec().into()) else {
        return;
    };
    let [before, after] = [reply.to_vec().into(), edited].map(|bytes| {
        let reply = Reply::decode(&call, bytes).unwrap();
        (reply.errors, reply.object.map(|object| object.values()))
    });
    assert_eq!(before, after);
}
