"""The parent of a harness: `python -IS supervisor.py CONTROL_FD REPORT_FD ISOLATE COMMAND…`.

It adopts every process that the harness leaves behind, and ends them all once the control pipe closes. The
kit holds the other end of that pipe, so this happens even if the kit is killed. On the report pipe it writes
`started PID`, `exited CODE` or `failed REASON`, and it closes that pipe when no process is left.

ISOLATE is 0 for this machine's network, 1 for a loopback-only namespace, or else the pid of another
supervisor, whose namespace it joins.

With a CONTROL_FD of -1 it only enters the network namespace, and becomes the command.
"""

import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    # The same without enums, whose import would be a fifth of this process's whole cost.
    import _signal as signal

_PR_SET_CHILD_SUBREAPER = 36
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_DEFAULT_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ)


def _libc_call(name: str, *arguments: int) -> None:
    import ctypes

    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _enter_loopback_only() -> None:
    import _socket
    import fcntl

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
    handle = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    fcntl.ioctl(handle.fileno(), _SIOCSIFFLAGS, request)
    handle.close()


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
    """Whether the last child has ended. Otherwise the control pipe has closed."""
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


def main() -> None:
    control, report, isolate = map(int, sys.argv[1:4])
    command = sys.argv[4:]
    if isolate == 1:
        _enter_loopback_only()
    elif isolate:
        _join(isolate)
    if control < 0:
        for number in _DEFAULT_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    if sys.platform == "linux":
        _libc_call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(control, False)
    os.set_inheritable(report, False)
    try:
        harness = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=_DEFAULT_SIGNALS)
    except OSError as error:
        os.write(report, f"failed {error.strerror}\n".encode())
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


if __name__ == "__main__":
    main()
    os._exit(0)
