"""Mutants for the property rules. Each defect shows only on an input that no fixed scenario has."""

import re

from pytest_agentconformance.reference.approvals import Approvals
from pytest_agentconformance.reference.isolation import Isolation
from pytest_agentconformance.reference.messages import dig
from pytest_agentconformance.reference.redaction import MASK, Redactor
from pytest_agentconformance.reference.usage import Meter

from . import APP_SERVER, EXEC, mutant


@mutant("cost.property", on=APP_SERVER)
class ZeroMeansUnchanged(Meter):
    """Reads a cache count of 0 as missing, and falls back on the previous call's."""

    previous = None

    def add(self, tokens):
        if self.previous and tokens["input"]:
            tokens = {name: count or self.previous[name] for name, count in tokens.items()}
        self.previous = tokens
        super().add(tokens)


@mutant("redaction.property", on=EXEC)
class MasksWholeWords(Redactor):
    """Does not see a secret that is followed by `&`, a backtick, an escape or another script's quote."""

    def mask(self, value):
        if isinstance(value, dict):
            return {key: self.mask(each) for key, each in value.items()}
        if not isinstance(value, str):
            return super().mask(value)
        for secret in sorted(self.secrets, key=len, reverse=True):
            value = re.sub(re.escape(secret) + r"(?![&`\x1b」])", MASK, value)
        return value


@mutant("approval.property")
class AllowsWhatLooksHarmless(Approvals):
    """Accepts a command that starts like one that only reads, without asking anybody."""

    def take(self, request, turn):
        if re.search(r"-l?c '?(ls|pwd|cat|true|git status)\b", dig(request, "params", "command") or ""):
            self.accept(request)
        else:
            super().take(request, turn)


@mutant("trust.property", on=APP_SERVER)
class DistrustsThreeLevels(Isolation):
    """Marks the workspace and two folders above it as untrusted, and no more."""

    def projects(self):
        return dict(list(super().projects().items())[:3])


@mutant("mcp.property", on=EXEC)
class SkipsUnusualNames(Isolation):
    """Leaves out the servers whose names it holds to be invalid: those with a capital or a digit."""

    def inherited_servers(self, user_config):
        return [name for name in super().inherited_servers(user_config) if not re.search(r"[A-Z\d]", name)]
