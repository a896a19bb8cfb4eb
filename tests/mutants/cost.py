"""Harnesses that miscount tokens, misprice them or bill the wrong account."""

import json
import os
from pathlib import Path

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.messages import dig
from pytest_agentconformance.reference.usage import APP_SERVER_NAMES, EXEC_NAMES, Meter

from . import APP_SERVER, EXEC, mutant, variant


@mutant("cost.partition", on=APP_SERVER)
class CountsTheCacheTwice(Meter):
    """Says that input leaves out the cache counts, and subtracts nothing."""

    def usage(self):
        usage = super().usage()
        return usage and usage | {"input_includes_cache": False}


@mutant("cost.partition", on=EXEC)
class AddsReasoningToOutput(Meter):
    """Takes reasoning for tokens on top of the output."""

    def counts(self, usage, names):
        counts = super().counts(usage, names)
        return counts | {"output": counts["output"] + usage.get("reasoning_output_tokens", 0)}


@mutant("cost.multi-call", on=APP_SERVER)
class KeepsTheLastCall(Meter):
    """Takes `last` for the last turn."""

    def add(self, tokens):
        self.spent = tokens


@mutant("cost.resume-baseline", on=EXEC)
class ReportsTheRunningTotal(Meter):
    """Takes exec's usage for the turn's own."""

    def take_total(self, usage):
        self.total = {}
        super().take_total(usage)


@mutant("cost.repeated-usage", on=APP_SERVER)
class AddsEveryUpdate(Meter):
    """Adds `last` without looking whether the total has moved."""

    def take_update(self, params):
        self.total = {}
        super().take_update(params)


@mutant("cost.total-reset", on=APP_SERVER)
class SubtractsTheBaseline(Meter):
    """Reports the total less the one that the turn started with, whichever is greater."""

    def take_update(self, params):
        if params.get("turnId") == self.turn.id:
            total = self.counts(dig(params, "tokenUsage", "total"), APP_SERVER_NAMES)
            self.add({name: count - self.total.get(name, 0) for name, count in total.items()})
            self.total = total


@mutant("cost.other-thread")
class TakesAnyThreadsUsage(AppServerHarness):
    """Keeps the latest total, whichever thread it is of."""

    def on_notification(self, method, params):
        if method == "thread/tokenUsage/updated" and not self.turn_of(params):
            for turn in self.live_turns():
                meter = self.meters[turn]
                meter.spent = meter.counts(dig(params, "tokenUsage", "total"), APP_SERVER_NAMES)
        super().on_notification(method, params)


@mutant("cost.failed-turn", on=APP_SERVER)
class ForgetsUsageOnFailure(Harness):
    """Reports usage with a success only."""

    def result(self, turn):
        result = super().result(turn)
        return result if turn.outcome == "success" else result | {"usage": None, "cost_usd": None}


@mutant("cost.missing-usage")
class ComputesWithMissingCounts(Meter):
    """Lets a missing count into its sums, as JavaScript's `undefined` gets in."""

    def counts(self, usage, names):
        return {ours: usage.get(theirs, float("nan")) for ours, theirs in names.items()}


@variant(passes={"cost.missing-usage"})
class ReliesOnRequiredCounts(ExecHarness):
    def on_event(self, turn, event):
        if event["type"] == "turn.completed":
            self.redactor.log(f"{event['usage']['cached_input_tokens']} tokens were cached")
        super().on_event(turn, event)


@mutant("cost.price", on=EXEC)
class ChargesCachedTokensTwice(Meter):
    """Prices all input as fresh, and the cache counts on top."""

    def price(self, tokens, rates):
        return sum(count * rates[name] for name, count in tokens.items()) / 1e6


@mutant("cost.unknown-price", on=APP_SERVER)
class TakesUnknownForFree(Meter):
    """Reports 0 for a model with no price."""

    def cost(self, model):
        return super().cost(model) or 0


TABLE = {"gpt-5.4": {"input": 2.5, "cached": 0.25, "output": 15}}
FIXED_TABLE = {"on": EXEC, "without": {"pricing"}, "config": {"prices": TABLE}}


@variant(passes={"cost.price", "cost.unknown-price"}, **FIXED_TABLE)
class HasFixedPrices(Meter):
    """Cannot be handed prices, and rounds to cents."""

    def cost(self, model):
        return round(self.price(self.spent, TABLE[model]), 2) if self.spent and model in TABLE else None


@mutant("cost.price", also={"cost.unknown-price"}, **FIXED_TABLE)
class HasOneFlatPrice(Meter):
    """Prices all input as fresh, whatever the model."""

    def cost(self, model):
        return self.spent and self.price(self.spent | {"cached": 0}, TABLE["gpt-5.4"])


@mutant("cost.billing-source", on=EXEC)
class PassesTheKeyBesideALogin(Credentials):
    """Always hands codex the key, which then beats the login."""

    def environment(self):
        return super().environment() | ({"CODEX_API_KEY": self.key} if self.key else {})


@mutant("cost.billing-source", on=APP_SERVER)
class LogsInUnderTheUsersConfig(Credentials):
    """Puts the login in the user's own home, whose config may name any provider."""

    def private_home(self):
        return super().private_home() if self.case.get("user") else os.environ["CODEX_HOME"]


@mutant("cost.key-reaches-codex", on=APP_SERVER)
class ReliesOnTheEnvironment(Credentials):
    """Expects app-server to find the key in its environment."""

    def sign_in(self, home, auth):
        if self.login or self.case.get("user"):
            super().sign_in(home, auth)


@mutant("cost.rotated-login", on=EXEC)
class RestoresTheFirstLogin(Credentials):
    """Writes the login that it was given before every run."""

    def sign_in(self, home, auth):
        self.write_private(os.path.join(home, "auth.json"), auth)


@variant("cost.*", passes={"cost.partition", "cost.multi-call", "cost.resume-baseline"}, on=APP_SERVER)
class ReportsFreshInput(Meter):
    """Counts as other providers do: input leaves out both cache counts."""

    def usage(self):
        usage = super().usage()
        fresh = usage and usage["input"] - usage["cached"] - usage["cache_write"]
        return usage and usage | {"input": fresh, "input_includes_cache": False}


@variant("cost.*", passes={"cost.partition", "cost.price"}, on=EXEC)
class KnowsNoCacheWrites(Meter):
    """Reports cached tokens apart, leaves cache writes in the input, and rounds its cost to cents."""

    def usage(self):
        spent = self.spent
        return spent and {
            "input": spent["input"] - spent["cached"],
            "cached": spent["cached"],
            "output": spent["output"],
            "input_includes_cache": False,
        }

    def price(self, tokens, rates):
        return round(super().price(tokens, rates), 2)


@variant("cost.*", passes={"cost.partition", "cost.multi-call", "cost.resume-baseline"})
class CountsFromTheRollout(ExecHarness):
    """Adds up the model calls that codex has logged since the turn began, each of them once."""

    def on_event(self, turn, event):
        if event.get("type") == "turn.completed":
            (rollout,) = Path(self.credentials.home).rglob(f"rollout-*{turn.thread}.jsonl")
            lines = [json.loads(line) for line in rollout.read_bytes().splitlines()]
            start = max(at for at, line in enumerate(lines) if line["type"] == "turn_context")
            meter, before = self.meters[turn], None
            for at, line in enumerate(lines):
                if info := dig(line, "payload", "info"):
                    if at > start and info["total_token_usage"] != before:
                        meter.add(meter.counts(info["last_token_usage"], EXEC_NAMES))
                    before = info["total_token_usage"]
        super().on_event(turn, event | {"usage": None})


@variant("cost.other-thread", passes={"cost.other-thread"})
class AddsChildThreads(AppServerHarness):
    """Counts what child threads spend towards the turn."""

    def on_notification(self, method, params):
        if method == "thread/tokenUsage/updated" and params["threadId"] not in self.loaded:
            for turn in self.live_turns():
                meter = self.meters[turn]
                meter.add(meter.counts(dig(params, "tokenUsage", "last"), APP_SERVER_NAMES))
        super().on_notification(method, params)
