"""The driver of a harness with `acp = [...]`. Run this module with `-- BRIDGE…`.

Verdicts are about the bridge, so the driver adds nothing of its own: it keeps no log, sets no timer on turns,
retries nothing and masks nothing. Where ACP cannot say what a case asks, the outcome is `unsupported`.
"""

import asyncio
import contextlib
import json
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ..._base.values import Json
from ..._base.vocabulary import Outcome
from .bridge import running

if TYPE_CHECKING:
    from .conversation import Conversation


async def drive(command: Sequence[str], case: Json) -> int:
    # The `acp` package has hundreds of models. Building them all would take as long as the rest of the run.
    BaseModel.model_config["defer_build"] = True
    from .conversation import Conversation

    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    async with running(command) as bridge:
        conversation = Conversation(bridge)
        result = None
        with contextlib.suppress(ConnectionError):
            result = await _converse(conversation, case, interrupted)
            Path(case["result_path"]).write_text(json.dumps(result))
        # Closing the connection would stop the reading of the bridge's output, and could block its exit.
    with contextlib.suppress(ConnectionError):
        await conversation.close()
    if result is None:
        # With no result file the reason is looked for on stderr, which is where a dying bridge gives it.
        print(f"the bridge went away without a reply (exit code {bridge.exited.result()})", file=sys.stderr)
    return 0 if result and result["outcome"] is Outcome.SUCCESS else 1


async def _converse(conversation: "Conversation", case: Json, interrupted: asyncio.Event) -> Json:
    run = asyncio.create_task(conversation.run(case))
    interrupt = asyncio.create_task(interrupted.wait())
    await asyncio.wait([run, interrupt], return_when=asyncio.FIRST_COMPLETED)
    if not run.done():
        if not conversation.prompting:
            run.cancel()
            return {"outcome": Outcome.UNSUPPORTED, "error": "ACP can cancel a prompt, and nothing before it"}
        await conversation.cancel()
    return await run


def main(arguments: Sequence[str]) -> int:
    command = arguments[1:] if arguments and arguments[0] == "--" else arguments
    if not command or "AGENTCONFORMANCE_CASE" not in os.environ:
        print('the kit starts this driver, for a harness with acp = ["BRIDGE"]', file=sys.stderr)
        return 2
    # The package logs the frames that it cannot handle, which would pass for the bridge's own logs.
    logging.disable()
    case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_bytes())
    try:
        return asyncio.run(drive(command, case))
    except OSError as error:
        print(f"{error.filename or command[0]}: {error.strerror}", file=sys.stderr)
        return 127


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
