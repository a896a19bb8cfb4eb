"""A bridge's process: started as any ACP client would, and given every chance to end by itself."""

import asyncio
import contextlib
import subprocess
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import psutil

#: How long a bridge has to go after each request to. Their sum stays below the default `stall_s`.
AFTER_EOF_S, AFTER_SIGTERM_S = 3.0, 1.0
#: How long the output of a bridge that has exited may take to arrive.
LAST_WORDS_S = 0.5


@dataclass(frozen=True)
class Bridge:
    writer: asyncio.StreamWriter
    reader: asyncio.StreamReader
    #: Its exit code, once it has one.
    exited: asyncio.Future[int]


@contextlib.asynccontextmanager
async def running(command: Sequence[str]) -> AsyncIterator[Bridge]:
    """The bridge has the driver's environment, folder and stderr, so that all of them are its own doing."""
    loop = asyncio.get_running_loop()
    # asyncio's own subprocesses count as running for as long as a grandchild holds one of their pipes.
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    exited = loop.run_in_executor(None, process.wait)
    reader = asyncio.StreamReader()
    output, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
    exited.add_done_callback(lambda _: loop.call_later(LAST_WORDS_S, output.close))
    stdin, flow = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), process.stdin
    )
    try:
        yield Bridge(asyncio.StreamWriter(stdin, flow, None, loop), reader, exited)
    finally:
        stdin.close()
        await _see_out(process, exited)
        output.close()


async def _see_out(process: subprocess.Popen[bytes], exited: asyncio.Future[int]) -> None:
    """ACP's way to end an agent: close its stdin, then terminate it. What it leaves running is its own."""
    await asyncio.wait([exited], timeout=AFTER_EOF_S)
    process.terminate()
    await asyncio.wait([exited], timeout=AFTER_SIGTERM_S)
    if exited.done():
        return
    # SIGKILL gives it no chance to end its children, so they must not be held against it.
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    await exited
