"""The parent of a harness, and the *nursery* that forks one such supervisor for each request on its stdin.

A request brings five descriptors: the harness's stdin, stdout and stderr, a report pipe and a control socket.
On that socket the supervisor reads the command, folder, environment and network, and answers with its pid.

It adopts every process that the harness leaves behind, and ends them all once the control socket closes. The
kit holds the other end, so this happens even if the kit is killed. On the report pipe it writes
`started PID`, `exited CODE` or `failed REASON`, and it closes that pipe when no process is left.

The network is 0 for this machine's, 1 for a loopback-only namespace, or else the pid of another supervisor,
whose namespace it joins.

With a command as its arguments, this program only enters a loopback-only namespace, and becomes the command.
"""

import contextlib
import ctypes
import fcntl
import marshal
import os
import select
import signal
import socket
import sys

_PR_SET_CHILD_SUBREAPER = 36
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_DEFAULT_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ)


def _libc_call(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _enter_loopback_only() -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        _libc_call("unshare", _CLONE_NEWNET)
    except OSError:
        _libc_call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET)
        # An identity map, because codex's sandbox breaks for a user who is mapped to root.
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    request = (b"lo".ljust(16, b"\0") + _IFF_UP.to_bytes(2, sys.byteorder)).ljust(40, b"\0")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, request)


def _join(supervisor: int) -> None:
    for kind in ("user", "net"):
        theirs = os.open(f"/proc/{supervisor}/ns/{kind}", os.O_RDONLY)
        if not os.path.samestat(os.fstat(theirs), os.stat(f"/proc/self/ns/{kind}")):
            _libc_call("setns", theirs, 0)
        os.close(theirs)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _end_everything(harness: int) -> None:
    """Kill generation by generation: the children of each dead process become ours."""
    _kill(-harness)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in _children():
                    _kill(pid)
                os.wait()
    except ChildProcessError:
        return


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return


def _supervise(control: int, report: int, harness: int) -> bool:
    """Whether the last child has ended. Otherwise the control socket has closed."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return True
        if pid == harness:
            os.write(report, b"exited %d\n" % os.waitstatus_to_exitcode(status))
        if not pid:
            poll = select.poll()
            for descriptor in (control, woken):
                poll.register(descriptor, select.POLLIN)
            if control in dict(poll.poll()):
                return False
            os.read(woken, 4096)


def _look_after(descriptors: list[int]) -> None:
    *stdio, report, control = descriptors
    os.setsid()
    for number, descriptor in enumerate(stdio):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.set_inheritable(control, False)
    os.set_inheritable(report, False)
    with open(control, "rb", closefd=False) as request:
        command, folder, env, network = marshal.loads(request.read(int.from_bytes(request.read(8))))
    os.write(control, b"%d" % os.getpid())
    if network == 1:
        _enter_loopback_only()
    elif network:
        _join(network)
    if sys.platform == "linux":
        _libc_call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        os.chdir(folder)
        os.environb[b"PATH"] = env.get(b"PATH", os.defpath.encode())
        harness = os.posix_spawnp(command[0], command, env, setpgroup=0, setsigdef=_DEFAULT_SIGNALS)
    except (OSError, ValueError) as error:
        place = f" in {os.fsdecode(folder)}" if getattr(error, "filename", None) == folder else ""
        os.write(report, os.fsencode(f"failed {place}: {getattr(error, 'strerror', error)}\n"))
        return
    none_left = False
    try:
        os.write(report, b"started %d\n" % harness)
        none_left = _supervise(control, report, harness) and sys.platform == "linux"
        # The kit may yet start a process in our namespace, or look for strays that are no children of ours.
        for descriptor in (1, 2, report):
            os.close(descriptor)
        os.read(control, 1)
    finally:
        if not none_left:
            _end_everything(harness)


def _nurse() -> None:
    """Returns in the nursery once the kit asks no more, and in each supervisor when its work is done."""
    requests = socket.socket(fileno=os.dup(0))
    supervisors: set[int] = set()
    while descriptors := socket.recv_fds(requests, 1, 5)[1]:
        with contextlib.suppress(OSError):
            requests.send(b".")
        if not (pid := os.fork()):
            requests.close()
            return _look_after(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        supervisors = {pid, *(each for each in supervisors if not os.waitpid(each, os.WNOHANG)[0])}
    for pid in supervisors:
        os.waitpid(pid, 0)
    return None


def _become(command: list[str]) -> None:
    _enter_loopback_only()
    for number in _DEFAULT_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    _become(sys.argv[1:]) if sys.argv[1:] else _nurse()
    os._exit(0)
