//! Writes a provider's log where `TF_LOG` asks for it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::SystemTime;

use unstick_plugin::{LogLevel, LogLine};

/// Where Terraform would have put the provider's log.
pub struct LogSink {
    program: String,
    least: LogLevel,
    json: bool,
    out: Box<dyn Write + Send>,
}

fn first(names: [&str; 2]) -> Option<String> {
    names
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn least_level() -> Option<LogLevel> {
    LogLevel::shown_by(&first(["TF_LOG_PROVIDER", "TF_LOG"])?)
}

impl LogSink {
    pub fn is_asked_for() -> bool {
        least_level().is_some()
    }

    pub fn from_environment(program: &str) -> Option<Self> {
        let least = least_level()?;
        let open = |path| {
            File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
                .ok()
        };
        Some(Self {
            program: program.to_owned(),
            least,
            json: first(["TF_LOG", "TF_LOG_CORE"])
                .is_some_and(|level| level.eq_ignore_ascii_case("json")),
            out: match std::env::var_os("TF_LOG_PATH").and_then(open) {
                Some(file) => Box::new(file),
                None => Box::new(io::stderr()),
            },
        })
    }

    pub fn write(&mut self, line: &LogLine) {
        if line.level >= self.least {
            let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            let format = if self.json {
                LogLine::to_json
            } else {
                LogLine::to_text
            };
            let _ = self
                .out
                .write_all((format(line, &time, &self.program) + "\n").as_bytes());
        }
    }
}
