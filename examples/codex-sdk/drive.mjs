// Drives npm's @openai/codex-sdk, which runs `codex exec`.
import { readFileSync, writeFileSync } from "node:fs";
import { Codex } from "@openai/codex-sdk";

const task = JSON.parse(readFileSync(process.env.AGENTCONFORMANCE_CASE, "utf8"));
const report = (result) => writeFileSync(task.result_path, JSON.stringify(result));
const cancel = new AbortController();
process.on("SIGINT", () => cancel.abort());

const codex = new Codex({ codexPathOverride: process.env.AGENTCONFORMANCE_CODEX });
const options = { workingDirectory: task.workspace, model: task.model, sandboxMode: task.sandbox };
const thread = task.session ? codex.resumeThread(task.session, options) : codex.startThread(options);
const images = (task.images ?? []).map((path) => ({ type: "local_image", path }));

try {
  const turn = await thread.run([{ type: "text", text: task.prompt }, ...images], { signal: cancel.signal });
  const usage = turn.usage && {
    input: turn.usage.input_tokens,
    cached: turn.usage.cached_input_tokens,
    cache_write: turn.usage.cache_write_input_tokens,
    output: turn.usage.output_tokens,
    input_includes_cache: true,
  };
  report({ outcome: "success", text: turn.finalResponse, session: thread.id, usage });
} catch (error) {
  report({ outcome: cancel.signal.aborted ? "cancelled" : "failure", error: error.message });
}
