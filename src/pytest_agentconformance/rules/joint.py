"""Scenarios that are tried together first, so that a harness which keeps their rules is started once for all.

The members of a group must not hide each other's faults. So each brings something else: what the model does,
what the wire does, the prompt, the user's files. No two have a fault of one name, since a judge asks for its
own by name. And they ask for the same settings or for none, since a guard may be missing in one mode only.
"""

GROUPS = (
    (
        *("three-model-calls", "small-writes", "prompt-like-a-script", "prerelease-banner"),
        *("stdin-stays-open", "empty-server-table"),
    ),
    ("usage-in-slices", "one-write", "odd-banner", "null-server-table", "launcher-plain"),
    ("no-usage", "reconnects-then-answers", "helper-stays", "legacy-locale"),
    ("usage-without-cache-counts", "split-characters", "behind-a-proxy", "user-has-full-access"),
    ("command-fails-then-answers", "comments-twice-then-answers", "unknown-events"),
    ("comments-then-answers", "json-that-is-no-object"),
    ("ordinary-work", "long-line", "stderr-flood"),
    ("every-option", "line-separators", "prompt-like-a-flag"),
    ("distrusted-checkout", "banner-on-stdout"),
    ("hostile-checkout-subfolder", "usage-sent-twice"),
    ("hostile-checkout-symlink", "child-thread-usage"),
    ("hostile-checkout-dotted", "child-thread-completes"),
    ("startup-code", "compacts-mid-turn"),
    ("hostile-server-names", "subagent-answers"),
    ("other-models", "stragglers"),
    ("key-in-the-checkout", "git-hooks-in-the-checkout", "stderr-is-no-utf8", "end-without-items"),
    ("wide-configs-read-only", "starts-before-the-reply"),
    ("hostile-checkout-trusted", "no-answer"),
    ("subagent-fails", "ends-before-the-reply"),
    ("held-secrets", "answer-with-hashes"),
    ("model-runs-env", "warns-then-answers", "reconnects-at-work"),
    ("hostile-checkout", "browser-types"),
    ("user-servers", "key-across-writes"),
    ("tools-disabled", "key-across-deltas"),
    ("user-namesakes", "generated-image"),
    ("project-namesakes", "browser-arguments-cut-short", "answer-said-before"),
    ("only-openai-api-key", "unasked-server", "empty-message-after-answer"),
    ("server-with-reserved-env", "completes-with-the-reply"),
    ("started-elsewhere", "usage-after-cut-stream"),
)
