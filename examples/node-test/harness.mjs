// A small harness. Yours goes here.
import { spawnSync } from "node:child_process";

export function ask({ path, env, cwd }, prompt) {
  const args = ["exec", "--json", "--sandbox", "read-only", "-"];
  const { stdout } = spawnSync(path, args, { input: prompt, env, cwd, encoding: "utf8" });
  const events = stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  if (events.at(-1)?.type !== "turn.completed") throw new Error(events.at(-1)?.error?.message ?? "cut short");
  return events.findLast((event) => event.item?.type === "agent_message").item.text;
}
