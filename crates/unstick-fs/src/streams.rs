//! Plans and logs, which are read in pieces because they can be larger than memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use unstick_check::{PlanFacts, PlanFactsReader};
use unstick_core::Rules;
use unstick_logs::{LogFinding, LogReader};

use crate::error::Error;

const CHUNK: usize = 128 << 10;
const THE_PLAN: &str = "the plan";

/// What a file that was given as a plan turned out to be.
pub enum OpenedPlan {
    /// The output of `show -json`.
    Json(Box<PlanFacts>),
    /// A saved plan, which only the engine can read.
    Saved,
}

/// Reads the plan at `path`, if it is JSON.
pub fn open_plan(path: &Path, rules: &Rules) -> Result<OpenedPlan, Error> {
    let unreadable = |cause| Error::Read(THE_PLAN.to_owned(), cause);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    if file
        .fill_buf()
        .map_err(unreadable)?
        .starts_with(b"PK\x03\x04")
    {
        return Ok(OpenedPlan::Saved);
    }
    Ok(OpenedPlan::Json(Box::new(read_plan(file, rules)?)))
}

/// Reads the output of `show -json`.
pub fn read_plan(input: impl Read, rules: &Rules) -> Result<PlanFacts, Error> {
    let mut reader = PlanFactsReader::new(rules);
    each_chunk(input, THE_PLAN, |chunk| Ok(reader.push(chunk)?))?;
    Ok(reader.finish()?)
}

/// Reads the log `input`, which errors call `name`, and gives its findings to `each` as they end.
pub fn read_log(
    mut reader: LogReader,
    input: impl Read,
    name: &str,
    mut each: impl FnMut(Vec<LogFinding>) -> io::Result<()>,
) -> Result<(), Error> {
    let mut hand_on = |found: Result<_, _>| {
        each(found.map_err(|why| Error::NotALog(name.to_owned(), why))?).map_err(Error::Output)
    };
    each_chunk(input, name, |chunk| hand_on(reader.feed(chunk)))?;
    hand_on(reader.finish())
}

fn each_chunk(
    input: impl Read,
    name: &str,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    // PowerShell's `>` writes UTF-16.
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(input);
    let mut chunk = vec![0; CHUNK];
    loop {
        let length = input
            .read(&mut chunk)
            .map_err(|cause| Error::Read(name.to_owned(), cause))?;
        match chunk.get(..length) {
            Some(bytes @ [_, ..]) => take(bytes)?,
            _ => return Ok(()),
        }
    }
}
