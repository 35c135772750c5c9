//! Gives each request to the calls that it may be for, and each answer to its request.

use std::collections::BTreeMap;
use std::sync::Arc;

use unstick_core::resource_type::{LineRole, RequestLog, fits, may_stop_machine};

use super::exchange::{Exchange, Ledger, Response, target_of};
use super::lines::{HttpMessage, LineReader, LogRecord};
use super::signature::{Likeness, Signature};
use crate::Method;

/// With more requests unanswered than this, the log is not being understood.
const MAX_PENDING: usize = 1024;

struct OpenCall {
    method: Method,
    type_name: String,
    /// The provider's own id for it, once that has been logged.
    id: Option<String>,
    signature: Signature,
    ledger: Ledger,
}

/// A request whose answer has not been seen.
struct Pending {
    exchange: Exchange,
    call_id: String,
    key: String,
    owners: Vec<u64>,
    /// Whether an answer has come that may be its own.
    is_confused: bool,
}

/// The ledgers of the calls that are open in one provider process.
///
/// A call must stay open until all that was logged during it has been read, or its requests are
/// taken for another's.
pub struct Ledgers {
    format: Arc<RequestLog>,
    reader: LineReader,
    open: BTreeMap<u64, OpenCall>,
    pending: Vec<Pending>,
    /// How many answers have come for requests that are still among the pending ones.
    strays: usize,
    /// The exchange that a body on a line of its own belongs to, and whether to its answer.
    latest: Option<(u64, bool)>,
    count: u64,
    logs_calls: bool,
}

impl Ledgers {
    /// For a provider that logs in this format.
    pub fn new(format: Arc<RequestLog>) -> Self {
        Self {
            reader: LineReader::new(format.clone()),
            open: BTreeMap::new(),
            pending: Vec::new(),
            strays: 0,
            latest: None,
            count: 0,
            logs_calls: false,
            format,
        }
    }

    /// Opens the ledger of a call that is about to be sent, and returns its number.
    pub fn open(&mut self, method: Method, type_name: &str, signature: Signature) -> u64 {
        self.count += 1;
        let (type_name, ledger) = (type_name.to_owned(), Ledger::default());
        self.open.insert(
            self.count,
            OpenCall {
                method,
                type_name,
                id: None,
                signature,
                ledger,
            },
        );
        self.count
    }

    /// Whether the next call must wait for the provider to log this one's id. The two could not be
    /// told apart otherwise.
    pub fn awaits_id(&self, call: u64) -> bool {
        let has_ids = self.format.lines.iter().any(|it| !it.fields.is_empty());
        has_ids && self.logs_calls && self.open.get(&call).is_some_and(|it| it.id.is_none())
    }

    /// Takes in the next line of the log.
    pub fn read(&mut self, line: &str) {
        if self.open.is_empty() {
            self.logs_calls = self.logs_calls || self.reader.begins_call(line);
            return;
        }
        let mut records = Vec::new();
        self.reader.read(line, &mut records);
        records.into_iter().for_each(|it| self.note(it));
    }

    /// The call's ledger so far. All that is known to have been logged must have been read.
    pub fn peek(&mut self, call: u64) -> Ledger {
        self.flush();
        self.open
            .get(&call)
            .map(|it| it.ledger.clone())
            .unwrap_or_default()
    }

    /// The same, for a call that has ended.
    pub fn close(&mut self, call: u64) -> Ledger {
        self.flush();
        self.retire(|it| it.owners == [call] && it.exchange.is_certain);
        let ledger = self.open.remove(&call).map(|it| it.ledger);
        if self.open.is_empty() {
            (self.pending, self.strays) = Default::default();
        }
        ledger.unwrap_or_default()
    }

    fn flush(&mut self) {
        self.reader.flush().into_iter().for_each(|it| self.note(it));
    }

    fn note(&mut self, record: LogRecord) {
        match record {
            LogRecord::Call { id, rpc, type_name } => {
                let is_it = |it: &&mut OpenCall| {
                    it.id.is_none() && it.method.is_called(&rpc) && it.type_name == type_name
                };
                let mut calls = self.open.values_mut().filter(is_it);
                if let (Some(call), None) = (calls.next(), calls.next()) {
                    call.id = Some(id);
                }
            }
            LogRecord::Http(LineRole::Request, message) => self.on_request(message),
            LogRecord::Http(LineRole::Answer, message) => self.on_answer(&message),
            LogRecord::Http(LineRole::Resend, message) => self.on_resend(&message),
            LogRecord::Http(LineRole::Body, message) => self.on_body(message.body.into()),
        }
    }

    fn exchange_of(&mut self, message: &HttpMessage) -> Exchange {
        self.count += 1;
        let logs_answers = self.format.lines.iter().any(|it| it.is == LineRole::Answer);
        let mut exchange = Exchange {
            number: self.count,
            method: message.method.clone(),
            url: message.url.clone(),
            action: message
                .action
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
            body: message.body.as_str().into(),
            response: if logs_answers {
                Response::Missing
            } else {
                Response::Unknown
            },
            ..Exchange::default()
        };
        exchange.is_change = match &*exchange.method {
            "GET" | "HEAD" | "OPTIONS" => false,
            "POST" => !self.format.reads.iter().any(|it| fits(it, exchange.name())),
            _ => true,
        };
        exchange
    }

    /// The calls that a request may be for, and whether it is surely for one of them.
    fn owners_of(&self, exchange: &Exchange, call_id: &str) -> (Vec<u64>, bool) {
        let mut calls = Vec::from_iter(&self.open);
        if !call_id.is_empty() {
            if let Some(own) = calls.iter().find(|it| it.1.id.as_deref() == Some(call_id)) {
                return (vec![*own.0], true);
            }
            calls.retain(|it| it.1.id.is_none());
        }
        // A data source may send a POST too.
        let may_change = |method| {
            method == Method::Apply || (method == Method::DataSource && exchange.method == "POST")
        };
        calls.retain(|it| may_change(it.1.method) || !exchange.is_change);
        // A read may also be a refresh's, which has no ledger.
        if let ([(only, _)], true) = (&calls[..], exchange.is_change) {
            return (vec![**only], true);
        }
        let text = exchange.text().to_lowercase();
        let fit = |call: &OpenCall| call.signature.fit(exchange.path(), &text);
        let fits = Vec::from_iter(calls.iter().map(|it| (*it.0, it.1, fit(it.1))));
        let best = fits.iter().map(|it| it.2).max().unwrap_or_default();
        // A call with no name of its own, such as an attachment, may change another's resource.
        // A disk's call stops the machine that the disk is attached to, whatever that is called.
        let is_stop = exchange.is_stop();
        let may_own = |&&(_, call, fit): &&(u64, &OpenCall, Likeness)| {
            fit == best
                || (is_stop && may_stop_machine(&call.type_name))
                || best.words == 0
                || (!call.signature.is_named() && fit.words >= best.words)
                || (!best.has_name && fit.words == best.words)
        };
        let owners = Vec::from_iter(fits.iter().filter(may_own).map(|it| it.0));
        let is_certain = owners.len() == 1 && best.words > 0;
        (owners, is_certain)
    }

    fn on_request(&mut self, message: HttpMessage) {
        let mut exchange = self.exchange_of(&message);
        let owners;
        (owners, exchange.is_certain) = self.owners_of(&exchange, &message.call_id);
        if exchange.is_certain {
            // The provider has given up on the earlier one, or has had an answer that it did not log.
            self.retire(|it| {
                it.owners == owners && it.exchange.is_certain && it.exchange.is_like(&exchange)
            });
        }
        self.add(&owners, &exchange);
        self.latest = self.pending.is_empty().then_some((exchange.number, false));
        if self.pending.len() == MAX_PENDING {
            self.open
                .values_mut()
                .for_each(|it| it.ledger.is_cut = true);
            self.pending.remove(0);
        }
        let HttpMessage { call_id, key, .. } = message;
        self.pending.push(Pending {
            exchange,
            call_id,
            key,
            owners,
            is_confused: false,
        });
    }

    fn add(&mut self, owners: &[u64], exchange: &Exchange) {
        for (_, call) in self.open.iter_mut().filter(|it| owners.contains(it.0)) {
            call.ledger.push(exchange.clone());
        }
    }

    fn edit(&mut self, number: u64, change: impl Fn(&mut Exchange)) {
        for call in self.open.values_mut() {
            call.ledger
                .exchanges
                .iter_mut()
                .rfind(|it| it.number == number)
                .map(&change);
        }
    }

    /// Stops waiting for the answers to some requests.
    fn retire(&mut self, is_over: impl Fn(&Pending) -> bool) {
        let confused = self
            .pending
            .iter()
            .filter(|it| it.is_confused && is_over(it));
        self.strays = self.strays.saturating_sub(confused.count());
        self.pending.retain(|it| !is_over(it));
    }

    fn on_answer(&mut self, message: &HttpMessage) {
        let fits = |it: &&Pending| {
            (&it.call_id, &it.key) == (&message.call_id, &message.key)
                && (message.url.is_empty()
                    || target_of(&it.exchange.url) == target_of(&message.url))
        };
        let mut requests = Vec::from_iter(self.pending.iter().filter(fits));
        if requests.len() > 1 {
            let text = message.body.to_lowercase();
            let is_named = |number: &u64| {
                self.open
                    .get(number)
                    .is_some_and(|it| it.signature.is_named_in(&text))
            };
            let named = requests.iter().filter(|it| it.owners.iter().any(is_named));
            let named = Vec::from_iter(named.copied());
            if let [only] = named[..]
                && only.exchange.is_certain
            {
                requests = named;
            }
        }
        let numbers = Vec::from_iter(requests.iter().map(|it| it.exchange.number));
        self.latest = None;
        match numbers[..] {
            [] => {}
            [number] => {
                self.latest = (self.pending.len() == 1).then_some((number, true));
                self.pending.retain(|it| it.exchange.number != number);
                let response = response_in(message);
                self.edit(number, |it| it.response = response.clone());
            }
            _ => {
                self.strays += 1;
                for pending in self.pending.iter_mut() {
                    pending.is_confused |= numbers.contains(&pending.exchange.number);
                }
                numbers
                    .iter()
                    .for_each(|&it| self.edit(it, |it| it.response = Response::Unknown));
            }
        }
        if self.strays >= self.pending.iter().filter(|it| it.is_confused).count() {
            self.retire(|it| it.is_confused);
        }
    }

    /// Puts the failed try before the request that stands for the last one.
    fn on_resend(&mut self, message: &HttpMessage) {
        let is_it = |it: &&Pending| {
            it.exchange.method == message.method
                && target_of(&it.exchange.url) == target_of(&message.url)
        };
        let requests = Vec::from_iter(self.pending.iter().filter(is_it));
        for (_, call) in self.open.iter_mut() {
            for request in &requests {
                let exchanges = &mut call.ledger.exchanges;
                let Some(at) = exchanges
                    .iter()
                    .rposition(|it| it.number == request.exchange.number)
                else {
                    continue;
                };
                let last = exchanges.remove(at);
                call.ledger.push(Exchange {
                    number: 0,
                    response: response_in(message),
                    ..last.clone()
                });
                call.ledger.push(last);
            }
        }
    }

    fn on_body(&mut self, text: Arc<str>) {
        let Some((number, is_answer)) = self.latest else {
            return;
        };
        self.edit(number, |it| match &mut it.response {
            Response::Given { body, .. } if is_answer => *body = text.clone(),
            _ => it.body = text.clone(),
        });
    }
}

fn response_in(message: &HttpMessage) -> Response {
    message
        .status
        .parse()
        .map_or(Response::Missing, |status| Response::Given {
            status,
            retry_after: Some(message.retry_after.clone()).filter(|it| !it.is_empty()),
            body: message.body.as_str().into(),
        })
}
