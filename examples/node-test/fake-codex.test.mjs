// The fake codex under node:test. Run it with `node --test`, with `agentconformance` on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ask } from "./harness.mjs";

/** A codex that plays a script until the test ends. */
function fakeCodex(t, script) {
  const dir = mkdtempSync(join(tmpdir(), "fake-codex-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const fake = (args, input) => execFileSync("agentconformance", ["fake", "--dir", dir, ...args], { input });
  fake(["--script", "-"], JSON.stringify(script));
  return {
    path: join(dir, "codex"),
    env: JSON.parse(readFileSync(join(dir, "codex-stage/env.json"), "utf8")),
    cwd: join(dir, "codex-stage/workspace"),
    received: () => JSON.parse(fake(["--received"])),
  };
}

test("the last message is the answer, and the turn is read-only", (t) => {
  const codex = fakeCodex(t, { steps: ["Let me count.", { kind: "shell", output: "11\n" }, "Eleven."] });
  assert.equal(ask(codex, "How many ships?"), "Eleven.");
  const [turn] = codex.received().turns;
  assert.deepEqual([turn.prompt, turn.settings.sandbox], ["How many ships?", "read-only"]);
});

test("exit 0 in the middle of a turn is no success", (t) => {
  const codex = fakeCodex(t, { steps: ["Let me count."], faults: [{ kind: "exit", on: "message", code: 0 }] });
  assert.throws(() => ask(codex, "How many ships?"), /cut short/);
});
