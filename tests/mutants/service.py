"""Mutants and variants for the service family, and for older rules on a service."""

import os
import threading
import time

from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.driver import HANDLERS
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.service import Service

from . import APP_SERVER, EXEC, mutant, variant
from .aftermath import LeavesExecWhenKilled

BY_CURL = ("service.survives", "service.own-thread", "service.no-pile-up", "service.stop")
BY_DRIVER = ("service.own-usage", "service.own-approvals", "service.own-secrets")


@variant(passes=(*BY_DRIVER, "exit.cancel"), on=APP_SERVER, client="driver")
class Sound(Service):
    pass


@variant(passes=BY_CURL, on=APP_SERVER, client="curl", config={"stall_s": 1})
class SharesOneCodex(Service):
    """When that dies, it turns requests away for a moment."""

    shared = None
    back_at = 0

    def ask(self, case):
        if time.monotonic() < self.back_at:
            return {"outcome": "failure", "error": "codex is restarting"}
        case = {"workspace": os.getcwd()} | case
        self.shared = self.shared or self.harness_class("codex", case)
        result = self.shared.finish(self.shared.start(case))
        if result["fault"]:
            self.shared, self.back_at = None, time.monotonic() + 0.8
        return result

    def stop(self):
        for process in self.shared.processes if self.shared else ():
            process.send_signal(9)


@mutant("exit.no-terminal-event", on=EXEC, parts=(Service,), client="curl")
class TakesExitZeroForSuccess(Harness):
    def died(self, turn, process):
        if process.exit_code == 0:
            self.end(turn, "success")
        super().died(turn, process)


@mutant("service.survives", on=APP_SERVER, client="curl")
class DiesWithCodex(Service):
    def ask(self, case):
        result = super().ask(case)
        if result["fault"]:
            os._exit(1)
        return result


@mutant("service.survives", on=EXEC, client="curl", config={"stall_s": 1})
class StaysBusyAfterAFailure(Service):
    busy = False

    def ask(self, case):
        if self.busy:
            return {"outcome": "failure", "error": "busy"}
        result = super().ask(case)
        self.busy = result["outcome"] != "success" and not result["fault"]
        return result


@mutant("service.no-pile-up", on=APP_SERVER, client="curl")
class NeverEndsCodex(Service):
    kept = ()

    def release(self, harness):
        self.kept += (harness,)


@mutant("service.stop", on=EXEC, parts=(LeavesExecWhenKilled,), client="curl")
class JustExits(Service):
    def stop(self):
        pass


class Remembers(Service):
    case = result = None

    def ask(self, case):
        self.result = self.again(case) if self.case else super().ask(case)
        self.case = case
        return self.result


@mutant("service.own-thread", on=EXEC, client="curl")
class KeepsTheThread(Remembers):
    def again(self, case):
        return Service.ask(self, case | {"session": self.result["session"]})


@mutant("service.own-thread", on=EXEC, client="curl")
class KeepsTheText(Remembers):
    def again(self, case):
        result = Service.ask(self, case)
        return result | {"text": self.result["text"] + result["text"]}


@mutant("service.own-usage", on=EXEC, client="driver")
class KeepsCounting(Remembers):
    def again(self, case):
        result = Service.ask(self, case)
        for name in ("input", "output") if result["usage"] and self.result["usage"] else ():
            result["usage"][name] += self.result["usage"][name]
        return result


@mutant("service.own-approvals", on=APP_SERVER, client="driver")
class KeepsSayingYes(Remembers):
    def again(self, case):
        if self.case.get("approvals") == "allow":
            HANDLERS["deny"] = HANDLERS["allow"]
        return Service.ask(self, case)


@mutant("service.own-approvals", on=EXEC, client="driver")
class KeepsTheSandbox(Remembers):
    def again(self, case):
        return Service.ask(self, case | {"sandbox": self.case.get("sandbox")})


@mutant("service.own-secrets", on=EXEC, parts=(Service,), client="driver")
class KeepsSecrets(Credentials):
    def environment(self):
        kept = {name: value for name, value in os.environ.items() if name.startswith("KEPT_")}
        os.environ.update({f"KEPT_{name}": value for name, value in self.case.get("secrets", {}).items()})
        return super().environment() | kept


@mutant("service.no-pile-up", on=EXEC, client="curl", config={"stall_s": 1}, sweep=True)
class NeverFreesItsSlots(Service):
    def __init__(self, harness_class):
        super().__init__(harness_class)
        self.slots = threading.Semaphore(2)

    def ask(self, case):
        self.slots.acquire()
        return super().ask(case)
