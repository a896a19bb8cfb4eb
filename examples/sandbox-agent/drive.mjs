// Usage: node drive.mjs [FOLDER], where FOLDER holds the codex-acp to run in place of the one on PATH.
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { SandboxAgent } from "sandbox-agent";
import { local } from "sandbox-agent/local";

const job = JSON.parse(readFileSync(process.env.AGENTCONFORMANCE_CASE, "utf8"));
const binaryPath = fileURLToPath(new URL("server.sh", import.meta.url));
const env = { PATH: [...process.argv.slice(2), process.env.PATH].join(":"), SANDBOX_AGENT_REQUIRE_PREINSTALL: "1" };
// The SDK sends each message without waiting for it, so the last ones are lost if the server is stopped at once.
const requests = [];
const tracked = (...request) => requests[requests.push(fetch(...request)) - 1];
const sdk = await SandboxAgent.start({ sandbox: local({ binaryPath, env }), fetch: tracked });
const result = { outcome: "failure", text: "", asked: [] };
try {
  const mode = job.sandbox?.replace("danger", "agent");
  const session = await sdk.createSession({ agent: "codex", cwd: job.workspace, mode });
  process.removeAllListeners("SIGINT").on("SIGINT", () => sdk.destroySession(session.id));
  const idle = new Promise((resolve) =>
    session.onEvent(({ payload }) => {
      const update = payload.params?.update;
      if (update?.sessionUpdate === "agent_message_chunk") result.text += update.content.text ?? "";
      const status = update?._meta?.codex?.threadStatus?.type;
      if (status === "idle") resolve();
      // A failed turn never becomes idle, and the text of its error may still follow.
      if (status === "systemError") setTimeout(2000, null, { ref: false }).then(resolve);
    }),
  );
  if (job.approvals && job.approvals !== "none") {
    session.onPermissionRequest(({ id, toolCall }) => {
      result.asked.push(toolCall);
      if (job.approvals === "raise") throw new Error("the approval handler broke");
      if (job.approvals !== "ignore") session.respondPermission(id, job.approvals === "allow" ? "once" : "reject");
    });
  }
  const { stopReason } = await session.prompt([{ type: "text", text: job.prompt }]);
  // The reply comes on a connection of its own, and can overtake the turn's last events.
  const patience = stopReason === "end_turn" && !result.text ? 30_000 : 3000;
  await Promise.race([idle, setTimeout(patience, null, { ref: false })]);
  result.outcome = { end_turn: "success", cancelled: "cancelled" }[stopReason] ?? "failure";
} catch (error) {
  result.error = `${error.message} ${JSON.stringify(error.data ?? "")}`;
}
writeFileSync(job.result_path, JSON.stringify(result));
await Promise.race([Promise.allSettled(requests), setTimeout(3000, null, { ref: false })]);
await sdk.destroySandbox();
