"""Harnesses that reach app-server over a socket."""

from pytest_agentconformance.reference.websocket import SocketHarness, SocketProcess

from . import mutant, variant


@variant(passes=["exit.reconnect", "exit.crash", "exit.terminated", "protocol.handshake"])
class OnSocket(SocketHarness):
    """The reference, on a socket."""


class Unguarded(SocketProcess):
    def start_watchdog(self):
        pass


@mutant("exit.terminated", sweep=True)
class HasNoWatchdog(SocketHarness):
    process_class = Unguarded


@mutant("exit.reconnect")
class DropIsFatal(SocketHarness):
    """Takes the end of the connection for the end of codex."""

    def on_dropped(self):
        for turn in self.live_turns():
            self.end(turn, "failure", "the connection to codex was lost", fault="transport")


@mutant("exit.reconnect")
class IgnoresHistory(SocketHarness):
    """Joins the thread again, and takes a turn that is over for a success with what it had heard."""

    def catch_up(self, thread, reply):
        if reply["result"]["thread"]["turns"][-1]["status"] != "inProgress":
            self.end(self.turn_of({"threadId": thread}), "success")
