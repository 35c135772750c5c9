//! One of the engine's calls on one dynamic resource: what to send, and what state is to hold.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unstick_core::Op;
use unstick_core::operation::{Status, Stop};
use unstick_core::secrets::redact;

use crate::mask::mask;
use crate::props::{
    PROVIDER, Props, RECORD, ResourceRecord, Unfinished, as_secret, differing, visible, whole,
};
use crate::provider::DynamicProvider;
use crate::report::StoppedOperation;

const UNVERIFIED: &str = "an earlier create may have made this resource. Run `pulumi refresh` to \
    look for it; or look yourself, remove what you find, and run `pulumi state delete` on this \
    resource";

/// What a call has to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "task", content = "why", rename_all = "snake_case")]
pub enum ResourceAction {
    /// Run the call's own operation.
    Operate,
    /// Send nothing, and wait until it is ready.
    Wait,
    /// Send nothing, and only store the new state.
    Store,
    /// First look for what an unverified create made. If there is nothing, it is gone.
    Find,
    /// Warn, and leave state as it is.
    Warn(&'static str),
    /// Fail.
    Refuse(&'static str),
}

/// What a provider's read showed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderRead {
    /// The live values of inputs.
    pub values: Props,
    /// The resource's outputs.
    pub outputs: Props,
    /// The provider's own word on whether it has the values asked for.
    pub matches: Option<bool>,
    /// Zones or parts that are not there yet.
    pub pending: Vec<String>,
    /// The cloud's explanation of its state. May hold secrets.
    pub message: Option<String>,
}

/// What the engine is to store. Secrets are in their wire form.
#[derive(Serialize)]
pub struct StoredState {
    /// The id.
    pub id: String,
    /// The outputs. They include the inputs under the same names, because the engine keeps an
    /// output secret if the input of that name is.
    pub outputs: Props,
    /// The inputs. After a refresh, `ignore_changes` takes its values from here.
    pub inputs: Props,
}

/// How a step fails.
#[derive(Serialize)]
pub struct StepFailure {
    /// What must be stored in state although the step fails.
    pub keep: Option<StoredState>,
    /// unstick's report, which state stores unencrypted.
    pub reason: String,
    /// The error's text, without what may be secret. It is only for the log.
    pub cause: String,
}

/// A resource, and what one call has learnt of it.
pub struct DynamicResource {
    provider: DynamicProvider,
    id: String,
    code: Value,
    record: ResourceRecord,
    token: String,
    old_inputs: Props,
    inputs: Props,
    outputs: Props,
    /// The inputs that an update has to send.
    due: BTreeSet<String>,
    seen: Option<ProviderRead>,
    /// Whether a create or update has returned.
    accepted: bool,
}

impl DynamicResource {
    /// A create has no `id` or `olds`; a read or delete has no `news`. `token` is a fresh one.
    pub fn new(
        provider: DynamicProvider,
        id: String,
        olds: &Props,
        news: Option<&Props>,
        token: String,
    ) -> Self {
        let (stored, before) = (ResourceRecord::of(olds), visible(olds));
        let is_foreign = stored.is_none() && !olds.is_empty() && news.is_some();
        let mut record = stored.unwrap_or_default();
        let is_input = |(name, _): &(String, Value)| record.inputs.contains(name);
        let (old_inputs, mut outputs): (Props, Props) =
            before.clone().into_iter().partition(is_input);
        if is_foreign {
            // Another provider stored these, and nothing says which are secret: read them afresh.
            outputs.clear();
            record.unfinished = Some(Unfinished::Update);
        }
        let inputs = news.map_or_else(|| old_inputs.clone(), visible);
        let mut due = BTreeSet::new();
        if news.is_some() && !olds.is_empty() {
            due = differing(record.inputs.iter().chain(inputs.keys()), &before, &inputs);
            due.extend(record.unsettled.iter().cloned());
        }
        Self {
            code: json!(news.unwrap_or(olds).get(PROVIDER)),
            token: record.token.take().unwrap_or(token),
            seen: None,
            accepted: false,
            provider,
            id,
            record,
            old_inputs,
            inputs,
            outputs,
            due,
        }
    }

    /// Its id, or an empty string.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The token that its create carries.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// What the provider's methods are given.
    pub fn props(&self) -> Props {
        let mut props = self.outputs.clone();
        props.extend(self.inputs.clone());
        props
    }

    /// What the engine's call `op` has to do.
    pub fn task(&self, op: Op) -> ResourceAction {
        let finds = self.provider.defines("find");
        match (op, self.record.unfinished) {
            (Op::Read | Op::Delete, Some(Unfinished::UnverifiedCreate)) if finds => {
                ResourceAction::Find
            }
            (Op::Read, Some(Unfinished::UnverifiedCreate)) => ResourceAction::Warn(UNVERIFIED),
            (_, Some(Unfinished::UnverifiedCreate)) => ResourceAction::Refuse(UNVERIFIED),
            (Op::Update, Some(_)) if self.due.is_empty() => ResourceAction::Wait,
            (Op::Update, None) if self.due.is_empty() => ResourceAction::Store,
            _ => ResourceAction::Operate,
        }
    }

    /// Whether a read that does not find it may only be lagging. That happens only to a new resource.
    pub fn may_lag(&self) -> bool {
        self.record.unfinished.is_some()
    }

    /// Whether the last read shows that an earlier run's update has done all that is due.
    pub fn is_updated(&self) -> bool {
        let matches = self.seen.as_ref().and_then(|seen| self.compare(seen));
        !self.record.unsettled.is_empty() && matches == Some(true)
    }

    /// Notes the id that a create was given, or that `find` has shown to be ours.
    pub fn made(&mut self, id: String) {
        self.id = id;
        self.record.unfinished = Some(Unfinished::Create);
    }

    /// Notes that the cloud has taken the create or update.
    pub fn accept(&mut self) {
        self.accepted = true;
    }

    /// Adds the outputs that a create or a read returned.
    pub fn learn(&mut self, outputs: &Props) {
        let outputs = outputs.iter().map(|(name, it)| (name.clone(), whole(it)));
        self.outputs.extend(outputs);
    }

    /// Notes a read, and says whether it shows the values that were asked for.
    pub fn see(&mut self, seen: ProviderRead) -> Option<bool> {
        let matches = self.compare(&seen);
        self.learn(&seen.outputs);
        self.seen = Some(seen);
        matches
    }

    /// Whether `seen` has the values asked for, if that can be told.
    pub fn compare(&self, seen: &ProviderRead) -> Option<bool> {
        let live = self.live(seen);
        if seen.matches.is_some() || live.is_empty() {
            return seen.matches;
        }
        if !differing(live.keys(), &live, &self.inputs).is_empty() {
            return Some(false);
        }
        // Values that the update does not change cannot show that it was made.
        let shows_it = self.due.iter().all(|name| live.contains_key(name));
        (self.accepted || shows_it).then_some(true)
    }

    /// Its state once a create or update is done.
    pub fn finished(&self) -> StoredState {
        self.state(self.inputs.clone(), ResourceRecord::default())
    }

    /// Its state after a refresh.
    pub fn refreshed(&self) -> StoredState {
        let pending = self.seen.as_ref().map_or(&[][..], |seen| &seen.pending);
        let record = self.record.unfinished.map(|unfinished| ResourceRecord {
            unsettled: self.record.unsettled.clone(),
            ..self.unfinished(unfinished, pending)
        });
        self.state(self.live_inputs(), record.unwrap_or_default())
    }

    /// What to store and to report when the operation of the engine's call `op` has stopped short.
    pub fn failed(&mut self, op: Op, stopped: &StoppedOperation) -> StepFailure {
        let in_doubt = stopped.status == Some(Status::Unverified);
        let unfinished = match op {
            Op::Create if !self.id.is_empty() => Some(Unfinished::Create),
            Op::Create if in_doubt || self.accepted => {
                // Without an entry in state, the next run would create it again.
                self.id = format!("unverified-{}", self.token);
                Some(Unfinished::UnverifiedCreate)
            }
            Op::Update if self.accepted || self.due.is_empty() => match self.record.unfinished {
                Some(Unfinished::Create) => Some(Unfinished::Create),
                _ => Some(Unfinished::Update),
            },
            Op::Update if in_doubt => Some(Unfinished::UnverifiedUpdate),
            _ => None,
        };
        let (status, id) = match unfinished {
            Some(Unfinished::Create | Unfinished::Update) => (Status::Partial, self.id()),
            Some(Unfinished::UnverifiedCreate) => (Status::Unverified, ""),
            _ if in_doubt => (Status::Unverified, self.id()),
            _ => (Status::Failed, self.id()),
        };
        let message = self.seen.as_ref().and_then(|seen| seen.message.as_ref());
        let cause = stopped.error.as_ref().or(message);
        StepFailure {
            keep: unfinished.map(|it| self.kept(it, stopped)),
            reason: stopped.report(status, id, |text| self.mask(text, &stopped.pending)),
            cause: redact(&self.mask(cause.map_or("", |it| it.trim()), &[])),
        }
    }

    /// A line of progress, without values that may be secret. A blocker's name may be one.
    pub fn mask_progress(&self, text: &str) -> String {
        self.mask(text, self.seen.as_ref().map_or(&[], |seen| &seen.pending))
    }

    /// The id and `zones` are not masked, since state stores them unencrypted anyway.
    fn mask(&self, text: &str, zones: &[String]) -> String {
        let is_secret =
            |(name, _): &(&String, &Value)| self.provider.secret_outputs.contains(*name);
        let live = self.seen.iter().flat_map(|seen| &seen.values);
        let values = (self.inputs.iter().chain(&self.old_inputs).chain(live))
            .chain(self.outputs.iter().filter(is_secret))
            .chain(&self.provider.attributes);
        mask(text, values, |value| {
            self.id.contains(value) || zones.iter().any(|zone| zone == value)
        })
    }

    fn live(&self, seen: &ProviderRead) -> Props {
        let live = seen.values.iter();
        live.filter(|(name, _)| self.inputs.contains_key(*name))
            .map(|(name, it)| (name.clone(), whole(it)))
            .collect()
    }

    /// The inputs as the cloud has them. Drift never leads to a replacement.
    fn live_inputs(&self) -> Props {
        let live = self.seen.iter().flat_map(|seen| self.live(seen));
        let mut inputs = self.inputs.clone();
        inputs.extend(live.filter(|(name, _)| self.provider.updates(name)));
        inputs
    }

    fn kept(&self, unfinished: Unfinished, stopped: &StoppedOperation) -> StoredState {
        let (inputs, unsettled) = match unfinished {
            Unfinished::UnverifiedUpdate => (self.old_inputs.clone(), self.due.clone()),
            _ if self.due.is_empty() => (self.inputs.clone(), BTreeSet::new()),
            _ => {
                let live = self.live_inputs();
                let mut unsettled = differing(&self.due, &live, &self.inputs);
                // Nothing showed the update, so a next run that only waited would pass it as done.
                if unsettled.is_empty() && stopped.stop == Some(Stop::NoEvidence) {
                    unsettled.clone_from(&self.due);
                }
                (live, unsettled)
            }
        };
        let record = ResourceRecord {
            unsettled,
            ..self.unfinished(unfinished, &stopped.pending)
        };
        self.state(inputs, record)
    }

    fn unfinished(&self, unfinished: Unfinished, pending: &[String]) -> ResourceRecord {
        ResourceRecord {
            unfinished: Some(unfinished),
            pending: match pending {
                [] => self.record.pending.clone(),
                _ => pending.to_vec(),
            },
            token: (unfinished == Unfinished::UnverifiedCreate).then(|| self.token.clone()),
            ..ResourceRecord::default()
        }
    }

    fn state(&self, mut inputs: Props, mut record: ResourceRecord) -> StoredState {
        record.inputs = inputs.keys().cloned().collect();
        let mut outputs = self.outputs.clone();
        outputs.extend(inputs.clone());
        for props in [&mut inputs, &mut outputs] {
            props.retain(|_, value| !value.is_null());
            // The engine keeps an old value secret only if the new input of its name is.
            for name in self.provider.secret_outputs.union(&record.unsettled) {
                props.entry(name).and_modify(|it| *it = as_secret(it));
            }
            props.insert(PROVIDER.to_owned(), self.code.clone());
        }
        outputs.insert(RECORD.to_owned(), json!(record));
        StoredState {
            id: self.id.clone(),
            outputs,
            inputs,
        }
    }
}
