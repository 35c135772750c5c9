//! The user's stdout and stderr, shared by the engine's output and the one waiting line.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use unstick_apply::sequence::{duration, shortened};
use unstick_core::operation::Pause;

use crate::lock;
use crate::mask::Mask;
use crate::process::terminal_width;

/// In a log, the least time between two waiting lines, and the time after which one is repeated.
const LOG_GAP: Duration = Duration::from_secs(5);
const LOG_REPEAT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Clone)]
struct Wait {
    subject: String,
    activity: String,
    /// The cloud's own words.
    cause: Option<String>,
    since: Instant,
    limit: Option<f64>,
}

#[derive(Default)]
struct Screen {
    /// The waiting line is on the terminal, with the cursor at its end.
    drawn: bool,
    /// The last waiting line put in a log.
    logged: Option<(String, Instant)>,
}

pub struct Console {
    screen: Mutex<Screen>,
    /// Apart from the screen, since writing can block and noting a wait must not.
    waits: Mutex<BTreeMap<u64, Wait>>,
    wake: mpsc::SyncSender<()>,
    closed: AtomicBool,
    mask: Arc<Mask>,
}

impl Console {
    pub fn start(mask: Arc<Mask>) -> Arc<Self> {
        let (wake, woken) = mpsc::sync_channel(1);
        let console = Arc::new(Self {
            screen: Mutex::default(),
            waits: Mutex::default(),
            wake,
            closed: false.into(),
            mask,
        });
        let weak = Arc::downgrade(&console);
        thread::spawn(move || {
            while woken.recv_timeout(Duration::from_secs(1)) != Err(RecvTimeoutError::Disconnected)
            {
                weak.upgrade().inspect(|console| console.draw());
            }
        });
        console
    }

    /// Writes `bytes`. If nobody reads them any more, they are dropped and the engine goes on.
    pub fn write(&self, stream: Stream, bytes: &[u8]) {
        let mut screen = lock(&self.screen);
        screen.erase();
        let written = match stream {
            Stream::Out => write_patiently(&mut io::stdout(), bytes),
            Stream::Err => write_patiently(&mut io::stderr(), bytes),
        };
        self.closed.fetch_or(written.is_err(), Ordering::Relaxed);
    }

    /// Says something of unstick's own, on stderr.
    pub fn say(&self, text: &str) {
        let text = self.mask.secrets().mask(text);
        self.write(Stream::Err, format!("unstick: {text}\n").as_bytes());
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    /// Shows that `subject` sleeps, until [`end_wait`](Self::end_wait) is called for `key`.
    pub fn pause(&self, key: u64, subject: &str, pause: &Pause, cause: Option<&str>) {
        let kind = pause
            .kind
            .filter(|kind| !pause.reason.ends_with(kind.as_str()))
            .map(|kind| format!(" ({kind})"))
            .unwrap_or_default();
        let waited = Duration::try_from_secs_f64(pause.waited).unwrap_or_default();
        self.show(
            key,
            Wait {
                subject: subject.to_owned(),
                activity: format!("waiting for {}{kind}", pause.reason),
                cause: cause.map(str::to_owned),
                since: Instant::now()
                    .checked_sub(waited)
                    .unwrap_or_else(Instant::now),
                limit: Some(pause.limit).filter(|it| it.is_finite()),
            },
        );
    }

    /// Shows that something with no known end is going on.
    pub fn busy(&self, key: u64, subject: &str, activity: &str) {
        self.show(
            key,
            Wait {
                subject: subject.to_owned(),
                activity: activity.to_owned(),
                cause: None,
                since: Instant::now(),
                limit: None,
            },
        );
    }

    fn show(&self, key: u64, wait: Wait) {
        lock(&self.waits).insert(key, wait);
        let _ = self.wake.try_send(());
    }

    pub fn end_wait(&self, key: u64) {
        lock(&self.waits).remove(&key);
    }

    pub fn end_waits(&self) {
        lock(&self.waits).clear();
        lock(&self.screen).erase();
    }

    /// The oldest wait in words, within `width` if there is one, and how long it has lasted.
    fn line(&self, width: Option<usize>) -> Option<(String, String)> {
        let (mut wait, count) = {
            let waits = lock(&self.waits);
            (waits.first_key_value()?.1.clone(), waits.len())
        };
        for text in [&mut wait.subject, &mut wait.activity]
            .into_iter()
            .chain(&mut wait.cause)
        {
            *text = self.mask.secrets().hide(text);
        }
        let mut tail = format!(", {}", duration(wait.since.elapsed().as_secs_f64()));
        tail.extend(wait.limit.map(|limit| format!(" of {}", duration(limit))));
        tail.extend((count > 1).then(|| format!(", and {} more", count - 1)));
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(tail.len() + 1));
        let head = |subject: &str| printable(&format!("unstick: {subject}: {}", wait.activity));
        let mut line = head(&wait.subject);
        if line.chars().count() > room {
            // What tells resources apart is at the end of an address or an id.
            line = head(
                wait.subject
                    .rsplit([' ', '/', '.'])
                    .next()
                    .unwrap_or_default(),
            );
        }
        let line: String = line.chars().take(room).collect();
        let cause = wait
            .cause
            .map(|it| printable(&format!(": {}", shortened(&it))))
            .unwrap_or_default();
        tail.extend(cause.chars().take(room - line.chars().count()));
        Some((line, tail))
    }

    fn draw(&self) {
        let mut screen = lock(&self.screen);
        // A line that wraps cannot be rewritten.
        let width = terminal_width();
        let Some((head, tail)) = self.line(width) else {
            return screen.erase();
        };
        let is_due = |(last, at): &(String, Instant)| {
            at.elapsed() > if *last == head { LOG_REPEAT } else { LOG_GAP }
        };
        if width.is_some() {
            screen.drawn = io::stderr()
                .write_all(format!("\r\x1b[K{head}{tail}").as_bytes())
                .is_ok();
        } else if screen.logged.as_ref().is_none_or(is_due) {
            let _ = io::stderr().write_all(format!("{head}{tail}\n").as_bytes());
            screen.logged = Some((head, Instant::now()));
        }
    }
}

/// A parent may have made the stream non-blocking, and a full one is not a closed one.
fn write_patiently(stream: &mut impl Write, mut bytes: &[u8]) -> io::Result<()> {
    loop {
        let step = if bytes.is_empty() {
            stream.flush().map(|()| 0)
        } else {
            stream.write(bytes)
        };
        match step {
            Ok(0) => return Ok(()),
            Ok(length) => bytes = bytes.get(length..).unwrap_or_default(),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                thread::sleep(Duration::from_millis(2))
            }
            Err(error) => return Err(error),
        }
    }
}

impl Screen {
    fn erase(&mut self) {
        if std::mem::take(&mut self.drawn) {
            let _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}

/// `text` with nothing that would move a cursor or start a line.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
