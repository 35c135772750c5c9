//! The question before an apply, which unstick asks in the engine's place.

use std::io::{self, BufRead};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use unstick_apply::engine::approval_prompt;

use super::runner::Runner;
use crate::console::Stream;
use crate::process::GLANCE;

/// Asks for approval as the engine does, and reports a refusal as it does.
pub fn ask(runner: &Runner) -> bool {
    let arguments = runner.arguments;
    let write = |stream, text: &str| {
        let plain = anstream::adapter::strip_str(text).to_string();
        runner.console.write(
            stream,
            if arguments.is_on("no-color") {
                &plain
            } else {
                text
            }
            .as_bytes(),
        );
    };
    let product = if runner.engine.is_tofu() {
        "OpenTofu"
    } else {
        "Terraform"
    };
    write(
        Stream::Out,
        &approval_prompt(product, &runner.workdir.workspace, arguments.destroys()),
    );
    match read_answer(runner) {
        Ok(answer) if answer.trim_end() == "yes" => {
            write(Stream::Out, "\n");
            return true;
        }
        Ok(_) if arguments.destroys() => write(Stream::Out, "\nDestroy cancelled.\n"),
        Ok(_) => write(Stream::Out, "\nApply cancelled.\n"),
        Err(why) if arguments.is_on("no-color") => write(
            Stream::Err,
            &format!("\nError: error asking for approval: {why}\n\n"),
        ),
        Err(why) => write(
            Stream::Err,
            &boxed(&format!("error asking for approval: {why}")),
        ),
    }
    false
}

fn boxed(title: &str) -> String {
    let bar = "\x1b[31m│\x1b[0m \x1b[0m";
    format!(
        "\x1b[31m╷\x1b[0m\x1b[0m\n{bar}\x1b[1m\x1b[31mError: \x1b[0m\x1b[0m\x1b[1m{title}\x1b[0m\n{bar}\n{bar}\x1b[0m\n\x1b[31m╵\x1b[0m\x1b[0m\n"
    )
}

/// A whole line of stdin. It is read on a thread, since a read cannot be interrupted.
fn read_answer(runner: &Runner) -> Result<String, String> {
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || {
        let mut line = Vec::new();
        sender.send(
            io::stdin()
                .lock()
                .read_until(b'\n', &mut line)
                .map(|_| line),
        )
    });
    loop {
        if let Some(why) = runner.halt() {
            runner.console.write(Stream::Out, b"\n");
            return Err(why.as_str().to_owned());
        }
        match answer.recv_timeout(GLANCE) {
            Ok(Ok(line)) if line.ends_with(b"\n") => {
                return Ok(String::from_utf8_lossy(&line).into_owned());
            }
            Ok(Err(error)) => return Err(error.to_string()),
            Ok(Ok(_)) | Err(RecvTimeoutError::Disconnected) => return Err("EOF".to_owned()),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}
