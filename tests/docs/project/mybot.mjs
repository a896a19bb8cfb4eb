// The harness of the docs' examples. It gives up at the first `error` event, even a retry notice.
import { spawnSync } from "node:child_process";

export async function ask(prompt, { codex = "codex", cwd } = {}) {
  const { stdout } = spawnSync(codex, ["exec", "--json", "-"], { input: prompt, cwd, encoding: "utf8" });
  let answer;
  for (const line of stdout.split("\n").filter(Boolean)) {
    const event = JSON.parse(line);
    if (event.type === "error") throw new Error(event.message);
    if (event.item?.type === "agent_message") answer = event.item.text;
    if (event.type === "turn.completed") return answer;
  }
  throw new Error("codex ended before the turn did");
}

if (process.argv[1].endsWith("mybot.mjs")) {
  await ask(process.argv[2]).then(console.log, (error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
