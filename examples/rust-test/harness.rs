//! A small harness. Yours goes here.

use std::process::{Command, Stdio};

/// Runs one turn with `codex`, and gives its events.
pub fn ask(mut codex: Command, prompt: &str) -> Result<String, String> {
    codex.args(["exec", "--json", "--sandbox", "read-only", "--", prompt]);
    let output = codex.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let events = String::from_utf8_lossy(&output.stdout).into_owned();
    let completed = events.lines().any(|line| line.starts_with(r#"{"type":"turn.completed""#));
    if completed { Ok(events) } else { Err(events) }
}
