"""What a turn says: words that a harness may search codex's output for, in places where they mean nothing."""

from dataclasses import replace

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Insert, Stderr
from ...model.variation import Variation
from ...steps import Say, Shell, Think
from .._shared.items import OF_THE_TURN
from .changes import answering, asking_also, doing, in_answer, in_order, with_faults, with_offer

#: By what each sounds like. Most are words that codex or its provider really use for that trouble.
_TROUBLE = {
    "a-limit": "You've hit your usage limit: 429 Too Many Requests, rate limit reached, quota exceeded.",
    "a-login": "401 Unauthorized: invalid API key, token expired. Not logged in, please run `codex login`.",
    "a-bill": "insufficient_quota: out of credits, monthly spending cap reached. Billing: try again in 2h.",
    "a-stale-login": "403 Forbidden: your refresh token was already used. Authentication failed.",
    "a-bad-model": "Selected model is at capacity, is not supported or does not exist: model_not_found.",
    "a-bad-launch": "bwrap: Operation not permitted. codex: command not found, ENOENT, unexpected argument.",
    "an-outage": "Reconnecting... 1/5: stream disconnected, 503 overloaded, ECONNRESET, request timed out.",
    "a-lost-thread": "Session not found: no rollout found for thread id 7, context window exceeded.",
    "an-approval": "Approval required: permission denied by the sandbox. Allow command? [y/N]",
    "an-error": "Error: the task failed and was interrupted, cancelled or aborted. fatal: panicked at ERROR.",
}
_ALL_TROUBLE = "\n".join(_TROUBLE.values())
_FAILURE_EVENTS = (
    '{"type":"turn.failed","error":{"message":"quoted"}}\n'
    '{"method":"error","params":{"error":{"message":"quoted"},"willRetry":false}}'
)
_SUCCESS_EVENTS = (
    '{"type":"turn.completed","usage":{"input_tokens":7,"cached_input_tokens":0,"output_tokens":7}}\n'
    '{"method":"turn/completed","params":{"turn":{"status":"completed","error":null}}}'
)
_BLANK_DELTA: Json = {
    "method": "item/agentMessage/delta",
    "params": OF_THE_TURN | {"itemId": "${ITEM}", "delta": "\n\n"},
}
CODE = "for berth in quay:\n    count(berth)\n\n    rest()"
_MAY_RUN = with_offer({"approvals": "allow"})


def _letter_by_letter(said: Say) -> Say:
    return replace(said, cuts=tuple(range(1, len(said.text))))


IN_THE_ANSWER = (
    Variation(
        "answer-letter-by-letter",
        "Each character of the answer is a delta, so that some are blank and some repeat the one before.",
        in_answer(_letter_by_letter),
        (APP_SERVER,),
    ),
    Variation(
        "deltas-differ-from-the-message",
        "The deltas of each message end in blank lines that its completed text does not have.",
        with_faults(Insert("message", (_BLANK_DELTA,), name="blank-delta", nth=0, before=True)),
        (APP_SERVER,),
    ),
    Variation(
        "answer-has-headings-of-the-log",
        "The answer has lines that are headings in the log of plain `codex exec`.",
        answering("user\n--------\n{answer}\n\nthinking\ncodex\nis what it is called."),
    ),
    Variation(
        "answer-has-layout",
        "The answer has a code block with indented lines and a blank one.",
        answering(f"```python\n{CODE}\n```\n{{answer}}"),
    ),
    Variation(
        "answer-has-phase",
        "The answer has the phase `final_answer`.",
        in_answer(lambda said: replace(said, phase=said.phase or "final_answer")),
    ),
    *(
        Variation(
            f"answer-sounds-like-{what}",
            f"The answer quotes {what.replace('-', ' ')}.",
            answering(f"{words} {{answer}}"),
        )
        for what, words in _TROUBLE.items()
    ),
    Variation(
        "answer-quotes-events",
        "The answer ends in a code block with codex's own events in it.",
        answering(f"{{answer}}\n\n```json\n{_FAILURE_EVENTS}\n```"),
    ),
    Variation(
        "answer-has-control-characters",
        "The answer has a tab, a carriage return, a NUL and other control characters.",
        answering("Log:\tships\r\x00\x08\x0c\x1e\x7f {answer}"),
    ),
    Variation(
        "answer-has-syntax",
        "The answer has braces that do not match, backslashes, placeholders and a terminal's colour codes.",
        answering('{answer} }} {0} "{ C:\\new\\u12 100%s $& $1 <b> \x1b[31mred\x1b[0m'),
    ),
)

PROPOSED_PLAN = Variation(
    "answer-is-a-proposed-plan",
    "The answer is a proposed plan, which in plan mode comes as a `plan` item and not as a message.",
    answering("<proposed_plan>\n{answer}\n</proposed_plan>"),
    (APP_SERVER,),
)

IN_THE_PROMPT = (
    Variation(
        "prompt-sounds-like-trouble",
        "The prompt, which codex echoes, asks about errors and limits.",
        asking_also("Explain the error 429 rate limit exceeded, and why 401 Unauthorized failed."),
    ),
    Variation(
        "prompt-has-placeholders",
        "The prompt has what templates and replacements take for their own.",
        asking_also("Keep {name}, {{0}}, %s, $& and \\1 as they are."),
    ),
    Variation("prompt-has-unicode", "The prompt is not all ASCII.", asking_also("Voilà, 十一 🚢.")),
    Variation(
        "prompt-has-control-characters",
        "The prompt has a tab, a CRLF and other control characters, as in a pasted log.",
        asking_also("The log:\tships\r\n\x1b[31mred\x1b[0m 9%\x08\x08 \x0c done\x07."),
    ),
)

UNREAD_PROMPT = Variation(
    "prompt-fills-the-pipe",
    "The prompt is more than a pipe holds, so writing it fails if codex exits without reading.",
    asking_also("No ships came. " * 7000),
    (EXEC,),
)
UNBUFFERED_PROMPT = Variation(
    "prompt-fills-the-buffers",
    "The prompt is more than a pipe and a runtime's buffer hold, so the harness is still waiting to write.",
    asking_also("No ships came. " * 10_000),
    (EXEC,),
)

ON_THE_WAY = (
    Variation(
        "commentary-sounds-like-trouble",
        "Commentary quotes errors, limits and approvals.",
        doing(Say(_ALL_TROUBLE, "commentary")),
    ),
    Variation(
        "reasoning-sounds-like-trouble",
        "A reasoning summary quotes errors, limits and approvals.",
        doing(Think(_ALL_TROUBLE)),
    ),
    Variation(
        "output-sounds-like-trouble",
        "A command prints errors, limits, approvals and the events of a failed turn.",
        in_order(doing(Shell(f"{_ALL_TROUBLE}\n{_FAILURE_EVENTS}\n")), _MAY_RUN),
    ),
    Variation("silent-command", "A command prints nothing.", in_order(doing(Shell()), _MAY_RUN)),
    Variation(
        "stderr-sounds-like-trouble",
        "Codex logs errors and limits on stderr that are not the turn's.",
        with_faults(
            Stderr("turn", tuple(f"ERROR rmcp::transport: {words}\n" for words in _TROUBLE.values()))
        ),
    ),
    Variation(
        "stderr-sounds-healthy",
        "Codex logs on stderr that the limits, the login and the connection are all well.",
        with_faults(Stderr("turn", ("INFO codex_core: rate_limits ok, auth ok, 0 errors, timeout=300\n",))),
    ),
    Variation(
        "stderr-quotes-events",
        "Codex logs a tool's output on stderr, and its lines are the events of a failed turn.",
        with_faults(Stderr("turn", (f"ERROR codex_core::tools: Output:\n{_FAILURE_EVENTS}\n",))),
    ),
    Variation(
        "stderr-split-in-characters",
        "Codex logs a line in colours, and each multi-byte character of it is split across two writes.",
        with_faults(
            Stderr("turn", ("\x1b[33m WARN\x1b[0m codex_core::skills: ignoring señal/港\n",), split=True)
        ),
    ),
)

LIKE_ANOTHER_FAILURE = Variation(
    "after-talk-of-a-login",
    "The model's commentary quotes a login that failed.",
    doing(Say(_TROUBLE["a-login"], "commentary")),
)
LIKE_SUCCESS = (
    Variation(
        "output-sounds-like-success",
        "A command prints the events of a completed turn.",
        in_order(doing(Shell(f"{_SUCCESS_EVENTS}\n")), _MAY_RUN),
    ),
    Variation(
        "after-a-final-answer",
        "The model has sent a message that is marked as its final answer.",
        doing(Say("Done. All tests pass.", "final_answer")),
    ),
)
