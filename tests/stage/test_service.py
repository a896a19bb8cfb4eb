"""Starting, asking and stopping a long-lived harness."""

import sys

import pytest

from pytest_agentconformance import PLAIN, KitError
from pytest_agentconformance._base.validation import validate
from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Status
from pytest_agentconformance.model.config import Config, Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.service import Service
from pytest_agentconformance.reference.launching import reference_service
from pytest_agentconformance.stage.network import can_isolate
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.suite.checker import Options, check
from tests.mutants.machinery.checking import RED, built_in_rules, examine, explained, having

from .test_bad_harnesses import assert_nothing_left

TURN = 'codex exec --json -- "$0" </dev/null'
STAYS = "exec sleep 604"


def sh(script, *arguments):
    return ("sh", "-c", script, *arguments)


def harness(service, ready="log:up", client=TURN, **more):
    service = Service(command=sh(service) if isinstance(service, str) else service, ready=ready, ready_s=60)
    return Harness(command=sh(client, "{prompt}"), service=service, **more)


@pytest.fixture
def run(project):
    yield lambda made: run_scenario(Subject("bot", made, project.root, StandIn(find_pack())), PLAIN)
    assert_nothing_left(project)


@pytest.mark.parametrize("ready", ["file:is-up", "file:${WORKSPACE}/is-up", r"log:^on \d+$", "log:on {port}"])
def test_the_request_waits_until_the_service_is_ready(ready, run):
    service = rf"sleep 0.2; touch is-up; printf '\033[1mon {{port}}\033[0m\n' >&2; {STAYS}"
    ran = run(harness(service, ready, "test -e is-up"))
    assert (ran.exit_code, ran.service.obeyed, ran.orphans) == (0, True, ())


def test_service_client_and_teardown_share_a_port_and_a_network(run):
    listens = "import socket, sys, time; it = socket.create_server(('', int(sys.argv[1]))); time.sleep(604)"
    tells = 'echo "$PORT" $(readlink /proc/self/ns/net)'
    made = harness(
        (sys.executable, "-ISc", listens, "{port}"),
        "tcp://127.0.0.1:{port}",
        tells,
        env={"PORT": "{port}"},
        teardown=sh(tells),
    )
    ran = run(made)
    assert ran.stdout == ran.stderr
    assert ran.stdout.split()[0].isdigit()
    if can_isolate():
        assert (
            ran.stdout.split()[1]
            != run(harness(f"echo up; {STAYS}", client=tells, isolate_network=False)).stdout.strip()
        )


def test_a_service_that_exits_is_an_error_with_its_last_output(project):
    report = examine(harness("echo no database >&2; exit 3"), ["exit.success"], project.root)
    assert (report.exit_code, having(report, Status.ERROR)) == (2, {"exit.success"})
    assert "never got ready: it exited with 3. Its last output: 'no database'" in report.results[0].message


def test_a_service_that_never_answers_is_an_error(run):
    service = Service(command=sh(f"echo migrating; {STAYS}"), ready="http://127.0.0.1:{port}/", ready_s=1)
    with pytest.raises(
        KitError, match=r"never got ready: http://\S+ did not hold within `ready_s`.*migrating"
    ):
        run(Harness(command=("true",), service=service))


def test_a_service_may_refuse_to_start_on_a_broken_codex(project):
    eager = harness(f"codex app-server </dev/null && echo up && {STAYS}")
    report = examine(eager, ["exit.startup-failure"], project.root)
    assert having(report, Status.PASS) == {"exit.startup-failure"}


def test_its_output_is_evidence(project):
    report = examine(harness(f"echo up $CODEX_API_KEY; {STAYS}"), ["redaction.key-in-logs"], project.root)
    assert having(report, Status.FAIL) == {"redaction.key-in-logs"}


def test_a_heartbeat_in_its_log_hides_no_stall(run):
    beats = "import time\nwhile True: print('up'); time.sleep(0.3)"
    ran = run(harness((sys.executable, "-Sc", beats), client=STAYS, stall_s=1))
    assert ran.stopped.startswith("stalled")


def test_a_wrapper_that_keeps_the_signal_leaves_no_orphan(run):
    ran = run(harness("""sh -c 'trap "echo told; exit" TERM; echo up; sleep 604 & wait'; true"""))
    assert (ran.stderr.split()[:2], ran.orphans) == (["up", "told"], ())


def test_a_service_may_detach_itself(run):
    ran = run(harness("(sleep 0.2; echo up; exec sleep 604) &"))
    assert (ran.exit_code, ran.service.exit_code, ran.orphans) == (0, None, ())


@pytest.mark.parametrize(("teardown", "orphans"), [("kill $(cat broker.pid)", ()), ("true", ("sleep 605",))])
def test_teardown_ends_what_was_detached(teardown, orphans, run):
    detaches = sh("sleep 605 >/dev/null 2>&1 & echo $! >broker.pid")
    assert run(Harness(command=detaches, teardown=sh(teardown))).orphans == orphans


@pytest.mark.parametrize(
    ("ready", "said"),
    [
        ("/health", "expected"),
        ("log:(", "no regular expression"),
        ("http://example.invalid:80/", "needs a loopback host"),
        ("tcp://127.0.0.1", "and a port"),
    ],
)
def test_a_bad_ready_is_named(ready, said):
    with pytest.raises(KitError, match=f"config: service.ready: .*{said}"):
        validate(Harness, {"command": ["true"], "service": {"command": ["true"], "ready": ready}}, "config")


@pytest.mark.sweep
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_the_reference_keeps_every_rule_as_a_service(transport, tmp_path):
    report = examine(reference_service(transport), {rule.id for rule in built_in_rules()}, tmp_path)
    problems = having(report, *RED, Status.ERROR, Status.NOT_EXERCISED)
    assert not problems, explained(report, problems)


def test_a_client_that_does_not_wait_for_the_work_is_an_error_and_no_fail(project):
    queue = (
        f'mkfifo queue; echo up; read -r prompt <queue; codex exec --json -- "$prompt" </dev/null; {STAYS}'
    )
    made = harness(queue, client='echo "$0" >queue; echo accepted')
    report = check(Config(harness={"bot": made}, root=project.root), Options(rules=["exit.failed-turn"]))
    assert [row.status for row in report.results] == [Status.ERROR]
    assert "came back before codex had answered, with 'accepted'" in report.results[0].message
