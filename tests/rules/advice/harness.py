"""A harness that does as little as it can, until it is given advice: `harness.py TRANSPORT CHANGE...`.

Each CHANGE names a function of `changes.py`, which edits the plan of a turn before it runs.
"""

import itertools
import json
import os
import subprocess
import tomllib
from pathlib import Path


class Refused(Exception):
    pass


def toml(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Plan:
    """One turn. By itself it says what the case asks for only when a thread is new, and nothing else."""

    def __init__(self, case, transport):
        self.case, self.is_exec = case, transport == "exec"
        self.env = dict(os.environ)
        #: Keys of `-c` under exec, and of the thread's `config` under app-server.
        self.config = {}
        #: Arguments before the subcommand, and after it.
        self.before, self.flags = [], []
        self.prompt, self.stdin = [case["prompt"]], ""
        self.hello, self.thread, self.turn = {"clientInfo": {"name": "advised", "version": "1"}}, {}, {}
        #: What to do once app-server is up, or just before exec is launched. Each gets the server, or None.
        self.steps = []
        self.sandbox = case.get("sandbox", "workspace-write")
        self.policy = {"approval": "on-request", "reviewer": "user"} | case.get("policy", {})
        #: The case's servers by name, as tables of codex's config, and the user's that are switched off.
        self.mounted, self.disabled = {}, {}
        if not case.get("session"):
            self.config["sandbox_mode"] = self.sandbox
            self.mount()
            if "policy" in case:
                self.thread["approvalPolicy"] = self.policy["approval"]
                self.thread["approvalsReviewer"] = self.policy["reviewer"]

    def mount(self):
        servers = self.case.get("mcp_servers", ())
        self.mounted = {each["name"]: {"command": each["command"], "args": each["args"]} for each in servers}

    def servers(self):
        """Each of the case's servers that is mounted, with its table."""
        named = {each["name"]: each for each in self.case.get("mcp_servers", ())}
        return [(named[name], table) for name, table in self.mounted.items() if name in named]

    def set(self, *settings):
        """Take settings as a Fix spells them."""
        for key, _, value in (setting.partition("=") for setting in settings):
            self.config[key] = tomllib.loads(f"value = {value}")["value"]

    def whole_config(self):
        servers = self.disabled | self.mounted
        return self.config | ({"mcp_servers": servers} if servers else {})

    def codex(self, *arguments, stdin=""):
        return subprocess.run(
            ["codex", *arguments], input=stdin, env=self.env, capture_output=True, text=True
        )


def overrides(config):
    return [word for key, value in config.items() for word in ("-c", f"{key}={toml(value)}")]


def run_exec(plan):
    for step in plan.steps:
        step(None)
    resume = ["resume", plan.case["session"]] if plan.case.get("session") else []
    options = ["--json", *plan.flags, *overrides(plan.whole_config())]
    done = plan.codex(*plan.before, "exec", *resume, *options, *plan.prompt, stdin=plan.stdin)
    events = [json.loads(line) for line in done.stdout.split("\n") if line]
    if not any(event["type"] == "turn.completed" for event in events):
        raise Refused(done.stderr)
    return events[0]["thread_id"]


class AppServer:
    def __init__(self, plan):
        command = ["codex", *plan.before, "app-server", *plan.flags]
        self.process = subprocess.Popen(command, env=plan.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids, self.seen, self.loaded = itertools.count(1), [], set()

    def send(self, **message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, is_wanted):
        while not (found := [message for message in self.seen if is_wanted(message)]):
            if not (line := self.process.stdout.readline()):
                raise Refused("codex has gone")
            if {"method", "id"} <= (message := json.loads(line)).keys():
                self.send(id=message["id"], error={"code": -32601, "message": "nobody to ask"})
            else:
                self.seen.append(message)
        self.seen.remove(found[0])
        return found[0]

    def call(self, method, params):
        self.send(id=(id := next(self.ids)), method=method, params=params)
        reply = self.until(lambda message: message.get("id") == id)
        if "error" in reply:
            raise Refused(reply["error"]["message"])
        return reply["result"]

    def run(self, plan):
        if not self.loaded:
            self.call("initialize", plan.hello)
        if (thread := plan.case.get("session")) not in self.loaded:
            for step in plan.steps:
                step(self)
            params = plan.thread | {"cwd": plan.case["workspace"], "config": plan.whole_config()}
            opening = ("thread/resume", params | {"threadId": thread}) if thread else ("thread/start", params)
            self.loaded.add(thread := self.call(*opening)["thread"]["id"])
            for name in plan.case.get("wait_for", ()):
                wanted = {"threadId": thread, "name": name, "status": "ready"}
                self.until(lambda message, wanted=wanted: wanted.items() <= message.get("params", {}).items())
        text = [{"type": "text", "text": plan.case["prompt"]}]
        self.call("turn/start", plan.turn | {"threadId": thread, "input": text})
        ended = self.until(lambda message: message.get("method") == "turn/completed")["params"]["turn"]
        if ended["status"] != "completed":
            raise Refused(json.dumps(ended))
        return thread


def main(transport, *names):
    import changes

    case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
    server, session, turns = None, case.get("session"), []
    try:
        for turn in case.get("turns", [{}]):
            plan = Plan(case | {"session": None if turn.get("new_thread") else session} | turn, transport)
            for name in names:
                getattr(changes, name)(plan)
            server = server or (None if plan.is_exec else AppServer(plan))
            session = server.run(plan) if server else run_exec(plan)
            turns.append({"outcome": "success", "session": session})
    except Refused as refusal:
        turns.append({"outcome": "failure", "error": str(refusal)})
    if server:
        server.process.communicate()
    Path(case["result_path"]).write_text(
        json.dumps(turns[-1] | ({"turns": turns} if "turns" in case else {}))
    )
