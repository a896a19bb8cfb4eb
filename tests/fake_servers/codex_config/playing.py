"""Plays trials to real codex and to the fake, inside a loopback-only network namespace.

Run as a module with `BINARY VERSION`, it reads a trial a line and answers with what each did.
All that is said of real codex is observed: by its replies and rollouts, the mock model and the servers.
"""

import json
import sys
import traceback
from pathlib import Path

from pytest_agentconformance.measure.client import PROMPT, Exited, Refused
from pytest_agentconformance.measure.probes.stage import ProbeStage, function_call
from pytest_agentconformance.model.journal import Gap, TurnStarted, only
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.steps import Say, ShowEnv

from .trials import spelt_out

REPLY = ("model", "modelProvider", "cwd", "approvalsReviewer", "sandbox", "activePermissionProfile")
SHOWN = ("model", "model_provider", "sandbox_mode", "approvals_reviewer", "default_permissions")
VARIABLES = ("FROM", "PASSED", "CODEX_API_KEY", "HOME")


class Player:
    def __init__(self, stage, binary):
        self.stage = stage
        self.binary = binary
        self.thread = None

    def play(self, trial):
        stage = self.stage
        stage.binary, self.thread, self.printed, self.refusals = self.binary, None, [], []
        self.set_stage(trial)
        outcomes = [self.launch(launch) for launch in trial["launches"]]
        servers = {
            label: {key: env[key] for key in VARIABLES if key in env} for label, env in stage.started.items()
        }
        seen = {"outcomes": outcomes, "turns": self.turns(), "servers": servers, "trust": stage.trust}
        if any("required MCP servers failed" in refusal for refusal in self.refusals):
            # When a required server fails, codex ends the others whether or not they have started yet.
            seen["servers"] = None
        shell_env = {line.partition("=")[0] for text in self.printed for line in text.splitlines()}
        seen["shell_env"] = sorted(shell_env.intersection(VARIABLES))
        return json.loads(
            json.dumps(seen).replace(str(stage.root), "${ROOT}").replace(stage.model.url, "${URL}")
        )

    def set_stage(self, trial):
        stage = self.stage
        stage.reset()
        for folder in ("workspace/sub.dir", "plain"):
            (stage.root / folder).mkdir()
        (stage.root / "link").symlink_to(stage.workspace)
        stage.variables |= trial.get("env", {}) | {"PASSED": "passed"}
        for name, content in self.filled(trial.get("files", {})).items():
            if stage.root / name == stage.user_config and isinstance(content, dict):
                stage.configure(content)
            else:
                stage.write(stage.root / name, content)

    def filled(self, value):
        if isinstance(value, str):
            places = {"ROOT": str(self.stage.root), "URL": self.stage.model.url, "THREAD": self.thread or ""}
            for name, place in places.items():
                value = value.replace(f"${{{name}}}", place)
        elif isinstance(value, list):
            return [self.filled(member) for member in value]
        elif isinstance(value, dict):
            value = {self.filled(key): self.filled(member) for key, member in value.items()}
            return self.stage.server(value.pop("witness"), **value) if "witness" in value else value
        return value

    def command_line(self, launch):
        argv = [spelt_out(word) for word in self.filled(launch["argv"])]
        # Without the user's config, only `-c` can keep codex to the mock. It goes where none can drop it.
        return argv + (self.stage.offline_flags if "--ignore-user-config" in argv else [])

    def launch(self, launch):
        if self.thread is None and "${THREAD}" in json.dumps(
            [launch["argv"], launch.get("requests", [])[:2]]
        ):
            return "nothing to resume"
        argv, cwd = self.command_line(launch), Path(self.filled(launch.get("cwd", "${ROOT}/workspace")))
        if "requests" not in launch:
            done = self.stage.run(*argv, PROMPT, cwd=cwd)
            if done.returncode == 0:
                self.thread = json.loads(done.stdout.partition("\n")[0])["thread_id"]
            events = [json.loads(line) for line in done.stdout.splitlines()]
            self.printed += [event.get("item", {}).get("aggregated_output") or "" for event in events]
            self.refusals.append(done.stderr)
            return done.returncode
        try:
            client = self.stage.app_server(*argv, cwd=cwd)
        except Exited as exited:
            return exited.code
        replies = []
        for method, params in launch["requests"]:
            try:
                replies.append(self.request(client, method, self.filled(params)))
            except Refused as refusal:
                replies.append(refusal.code)
                self.refusals.append(str(refusal))
                if method != "config/read":
                    break
        client.close()
        return replies

    def request(self, client, method, params):
        if method == "config/read":
            config = client.result(method, **params)["config"]
            return {key: config.get(key) for key in SHOWN} | {"servers": sorted(config["mcp_servers"])}
        if method == "turn/start":
            frames = client.refusing_turn(self.opened, **params)
            client.settled_servers()
            self.thread = self.opened
            return frames[-1]["params"]["turn"]["status"]
        reply = client.result(method, **params)
        self.opened = reply["thread"]["id"]
        return {key: reply[key] for key in REPLY}


class Real(Player):
    def set_stage(self, trial):
        super().set_stage(trial)
        if trial.get("show_env"):
            arguments = {"cmd": "/usr/bin/env", "login": False, "yield_time_ms": 30000}
            self.stage.line_up(function_call("env", "exec_command", arguments))

    def turns(self):
        contexts = {context["turn_id"]: context for context in self.stage.contexts}.values()
        firsts = [request for request in self.stage.requests if not request.outputs]
        return [self.turn(*pair) for pair in zip(contexts, firsts, strict=True)]

    def turn(self, context, request):
        sandbox, approval = context["sandbox_policy"], context["approval_policy"]
        writing, full = (sandbox["type"] == mode for mode in ("workspace-write", "danger-full-access"))
        no_temp = sandbox.get("exclude_slash_tmp") and sandbox.get("exclude_tmpdir_env_var")
        return {
            "model": request.body["model"],
            "effort": context.get("effort"),
            "base_url": self.stage.model.url + request.path.removesuffix("/responses"),
            "credential": request.credential,
            "cwd": context["cwd"],
            "sandbox": sandbox["type"],
            "writable_roots": sorted(sandbox.get("writable_roots", ())),
            "network": full or sandbox.get("network_access", False),
            "temp_writable": full or (writing and not no_temp),
            "approval": approval if isinstance(approval, str) else "granular",
            "reviewer": context["approvals_reviewer"],
            "tools": request.kinds,
        }


class Fake(Player):
    def __init__(self, stage, pack):
        super().__init__(stage, stage.codex)
        self.pack = pack

    def play(self, trial):
        """A gap, such as a crash, is a disagreement that says its own cause."""
        seen = super().play(trial)
        gaps = [gap.message for gap in only(Gap, self.stage.events())]
        return seen | {"gaps": gaps} if gaps else seen

    def set_stage(self, trial):
        super().set_stage(trial)
        steps = [ShowEnv(), Say("done")] if trial.get("show_env") else [Say("done")]
        self.stage.install(StandIn(self.pack), [ScriptedTurn(steps)])

    def turns(self):
        unseen = {"provider", "features", "project_layers", "startup_code", "config"}
        turns = [turn.settings.model_dump(exclude=unseen) for turn in only(TurnStarted, self.stage.events())]
        return [turn | {"writable_roots": sorted(turn["writable_roots"])} for turn in turns]


if __name__ == "__main__":
    binary = Path(sys.argv[1])
    with ProbeStage(binary) as stage:
        players = {"real": Real(stage, binary), "fake": Fake(stage, find_pack(sys.argv[2]))}
        for trial in map(json.loads, sys.stdin):
            try:
                seen = {name: player.play(trial) for name, player in players.items()}
            except Exception:
                seen = {"real": {"turns": []}, "fake": {"the trial broke off": traceback.format_exc()}}
            print(json.dumps(seen), flush=True)
