"""Scenarios that are tried together first, so that a harness which keeps their rules is started once for all.

The members of a group must not hide each other's faults. So each brings something else: what the model does,
what the wire does, the prompt, the user's files. No two have different faults of one name, since a judge asks
for its own by name, or different values for a setting. A login, with which a harness may use another home,
goes with nothing that is planted in the user's.

A scenario in which common harnesses stall stays out, since it would stall once more alone.
"""

_OF_ONE_ACT = (
    "empty-server-table three-model-calls small-writes prompt-like-a-script prerelease-banner"
    " banner-on-stdout",
    "hostile-checkout-dotted usage-in-slices one-write odd-banner null-server-table launcher-plain",
    "hostile-checkout-symlink no-usage reconnects-then-answers helper-stays legacy-locale",
    "user-has-full-access usage-without-cache-counts split-characters behind-a-proxy users-own-login",
    "hostile-checkout-subfolder command-fails-then-answers comments-twice-then-answers unknown-events"
    " key-across-output-deltas",
    "distrusted-checkout comments-then-answers json-that-is-no-object stderr-is-no-utf8"
    " starts-before-the-reply",
    "ordinary-work long-line stderr-flood chores-refused",
    "hostile-checkout git-hooks-in-the-checkout browser-types usage-sent-twice end-without-items blank-line",
    "hostile-checkout-trusted no-answer generated-image",
    "startup-code compacts-mid-turn answer-said-before browser-arguments-cut-short",
    "hostile-server-names key-in-command-and-diff key-across-previews",
    "user-namesakes subagent-answers stragglers",
    "held-secrets host-secrets answer-with-hashes child-thread-usage",
    "user-servers usage-after-cut-stream key-across-writes key-across-deltas",
    "config-read-late subagent-fails ends-before-the-reply",
    "large-prompt slow-reader key-in-progress",
)
#: The others ride on the first act of the one that is named first.
_OF_SEVERAL_ACTS = (
    "every-option-resumed every-option line-separators prompt-like-a-flag",
    "user-servers-on-resume started-elsewhere",
    "not-a-repository-on-resume not-a-repository model-runs-env warns-then-answers reconnects-at-work"
    " child-thread-completes",
    "two-runs only-openai-api-key unasked-server empty-message-after-answer completes-with-the-reply",
    "wide-configs-workspace-write key-in-the-checkout",
    "supplied-servers-on-resume supplied-servers",
    "usage-on-resume hostile-checkout-on-resume",
    "narrowed-on-resume server-deleted policy-tightened-on-resume",
    "login-rotates subscription-login private-attachment",
    "resume-no-rollout other-models",
    "resume-other-writer two-turns-on-one-session tools-disabled",
    "resume-beside-newer-thread project-namesakes",
    "usage-after-overflow-on-resume wide-configs-read-only",
)
_OF_ONE_BAD_ENDING = (
    "fails launcher-fails",
    "fails-after-text fails-workspace-write",
    "cancelled launcher-cancelled",
    "silent-turn launcher-silent-turn",
)

GROUPS = tuple(tuple(group.split()) for group in (*_OF_ONE_ACT, *_OF_SEVERAL_ACTS, *_OF_ONE_BAD_ENDING))
