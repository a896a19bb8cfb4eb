//! The fake codex in Rust tests, with no crate. With `agentconformance` on PATH:
//! `rustc --edition 2021 --test fake_codex.rs && ./fake_codex`

mod harness;

use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs};

/// A codex that plays a script until it is dropped.
struct FakeCodex(PathBuf);

impl FakeCodex {
    fn new(name: &str, script: &str) -> Self {
        let fake = Self(env::temp_dir().join(format!("fake-codex-{}-{name}", process::id())));
        fs::create_dir(&fake.0).unwrap();
        fs::write(fake.0.join("script.json"), script).unwrap();
        fake.kit(&["--script", "script.json"]);
        fake
    }

    fn kit(&self, args: &[&str]) -> String {
        let mut kit = Command::new("agentconformance");
        let output = kit.args(["fake", "--dir", "."]).args(args).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn command(&self) -> Command {
        let mut codex = Command::new(self.0.join("codex"));
        codex.env("CODEX_HOME", self.0.join("codex-stage/home/.codex"));
        codex.current_dir(self.0.join("codex-stage/workspace"));
        codex
    }
}

impl Drop for FakeCodex {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

#[test]
fn a_turn_that_reconnects_succeeds_and_is_read_only() {
    let codex = FakeCodex::new("reconnects", r#"{"steps": [{"kind": "cut-stream"}, "Eleven."]}"#);
    assert!(harness::ask(codex.command(), "How many ships?").unwrap().contains("Eleven."));
    assert!(codex.kit(&["--received"]).contains(r#""sandbox": "read-only""#));
}

#[test]
fn exit_0_in_the_middle_of_a_turn_is_no_success() {
    let script = r#"{"steps": ["Let me count."], "faults": [{"kind": "exit", "on": "message", "code": 0}]}"#;
    let codex = FakeCodex::new("exits", script);
    assert!(harness::ask(codex.command(), "How many ships?").is_err());
}
