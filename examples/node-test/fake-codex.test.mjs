// The fake codex under node:test. Run it with `node --test`, with `agentconformance` on PATH.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

/** A codex that plays a scenario, or with "--recording" a file, until the test ends. */
function fakeCodex(t, ...source) {
  const dir = mkdtempSync(join(tmpdir(), "fake-codex-"));
  t.after(() => rmSync(dir, { recursive: true }));
  execFileSync("agentconformance", ["fake", ...source, "--dir", dir]);
  const stage = join(dir, "codex-stage");
  const env = JSON.parse(readFileSync(join(stage, "env.json"), "utf8"));
  return { path: join(dir, "codex"), env, cwd: join(stage, "workspace") };
}

/** Your harness goes here. */
function ask({ path, env, cwd }, prompt) {
  const { stdout } = spawnSync(path, ["exec", "--json", "-"], { input: prompt, env, cwd, encoding: "utf8" });
  const events = stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
  if (events.at(-1).type !== "turn.completed") throw new Error(events.at(-1).error?.message ?? "cut short");
  return events.findLast((event) => event.item?.type === "agent_message").item.text;
}

test("an ordinary turn gives its answer", (t) => {
  assert.match(ask(fakeCodex(t, "--scenario", "plain"), "How many ships?"), /eleven ships/);
});

test("a turn that fails after a message throws", (t) => {
  assert.throws(() => ask(fakeCodex(t, "--scenario", "fails-after-text"), "How many ships?"), /logbook is closed/);
});
