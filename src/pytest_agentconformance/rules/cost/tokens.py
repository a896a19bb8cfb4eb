"""Counting what a run spent, and holding a harness's figures to it."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations

from ..._base.vocabulary import Kind
from ...model.evidence import Evidence
from ...model.expectations import require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, ThreadOpened, TurnStarted
from ...model.result import ReportedUsage, Result
from ...steps import Usage

#: A harness may round a cost to whole cents.
HALF_A_CENT = 0.0051
REPORT_USAGE = "report `usage` in the result file"
#: Keeps the number of their combinations small.
_MOST_OTHER_THREADS = 8


@dataclass(frozen=True)
class Tokens:
    """As codex counts: `input` includes `cached` and `cache_write`, and `output` includes reasoning."""

    input: int = 0
    cached: int = 0
    cache_write: int = 0
    output: int = 0

    @classmethod
    def of(cls, *calls: Usage) -> "Tokens":
        return sum((cls(c.input, c.cached, c.cache_write, c.output) for c in calls), cls())

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"input {self.input} (cached {self.cached}, cache_write {self.cache_write}), output {self.output}"
        )

    def price(self, rates: Mapping[str, float]) -> float:
        """In USD, at `rates` for a million tokens."""
        slices = vars(self) | {"input": self.input - self.cached - self.cache_write}
        return float(sum(count * rates[name] for name, count in slices.items())) / 1e6


NOTHING = Tokens()


def figures(usage: ReportedUsage | None) -> dict[str, float]:
    """The counts that a harness gave a number for."""
    counts = {name: getattr(usage, name, None) for name in vars(NOTHING)}
    return {name: count for name, count in counts.items() if count is not None}


def miscounts(usage: ReportedUsage, spent: Tokens) -> list[str]:
    """Each figure that is wrong if `spent` is the truth; none if the usage partitions it.

    Input may include the cache counts or leave them out. A harness that does not say which is given both.
    """
    fresh = spent.input - spent.cached - (0 if usage.cache_write is None else spent.cache_write)
    inputs = {True: [spent.input], False: [fresh], None: [spent.input, fresh]}[usage.input_includes_cache]
    right = {name: [count] for name, count in vars(spent).items()} | {"input": inputs}
    return [
        f"{name} is {count:.12g}, not {' or '.join(map(str, right[name]))}"
        for name, count in figures(usage).items()
        if count not in right[name]
    ]


def usage_frames(run: Evidence) -> list[Frame]:
    """Every report of usage, side turns and child threads included."""
    return [frame for frame in run.frames if "usage" in frame.events]


def total_in(frame: Frame) -> Tokens:
    """The thread's running total, as a report of usage gives it."""
    if "tokenUsage" in frame.params:
        total = frame.params["tokenUsage"]["total"]
        names = ("inputTokens", "cachedInputTokens", "cacheWriteInputTokens", "outputTokens")
    else:
        total = frame.data.get("usage") or {}
        names = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
    return Tokens(*(total.get(name, 0) for name in names))


def running_totals(run: Evidence) -> dict[str, Tokens]:
    """The last total that codex gave for each thread."""
    thread_of_launch = {thread.launch: thread.id for thread in run.all(ThreadOpened)}
    return {
        frame.params.get("threadId") or thread_of_launch.get(frame.launch, ""): total_in(frame)
        for frame in usage_frames(run)
    }


def _require_counted(run: Evidence) -> None:
    if any(turn.is_review for turn in run.turns) and not any(total_in(f).input for f in usage_frames(run)):
        raise NotApplicable("codex reports no usage for a review")


def right_counts(run: Evidence, spent: Tokens, before: Tokens = NOTHING) -> list[Tokens]:
    """What a harness may report for a turn that spent `spent` on a thread that had spent `before`.

    The first is the turn's own. Other threads (children, titles, relaunches) may each be added once.
    """
    _require_counted(run)
    totals = running_totals(run)
    own = totals.pop(run.turns[-1].thread, None) if run.turns else None
    if own != before + spent:
        raise NotExercised("the thread did not make exactly the model calls of the scenario")
    return with_any_of(spent, list(totals.values()))


def with_any_of(spent: Tokens, others: Sequence[Tokens]) -> list[Tokens]:
    """First `spent` alone, and then with each choice of the other threads' totals."""
    others = others[:_MOST_OTHER_THREADS]
    return [sum(some, spent) for size in range(len(others) + 1) for some in combinations(others, size)]


def require_usage(run: Evidence) -> None:
    """The rule applies only to a harness that gives figures, here or after an ordinary turn."""
    require_reported(run, "usage")
    _require_counted(run)
    if not any(each and each.result and figures(each.result.usage) for each in (run, run.calibration)):
        raise NotApplicable("the harness's `usage` holds no figures", enable=REPORT_USAGE)


def expect_usage(
    run: Evidence,
    right: Sequence[Tokens],
    mistakes: Mapping[str, Tokens] | None = None,
    result: Result | None = None,
    *,
    if_missing: Kind | None = None,
) -> None:
    """The result, by default the run's, reports one of the `right` counts.

    `mistakes` are wrong counts, by the words that explain them. `if_missing` is the kind of the finding if
    the harness gives no figures, or only zeros.
    """
    result = result or run.result
    if run.stopped and not result:
        raise NotExercised(f"the harness {run.stopped}, and reported nothing")
    frames = usage_frames(run)[-3:]
    if not result or not result.usage or not figures(result.usage):
        raise Broken(f"no usage is reported, although codex reported {right[0]}", *frames, kind=if_missing)
    usage = result.usage
    if all(miscounts(usage, tokens) for tokens in right):
        known = [why for why, tokens in (mistakes or {}).items() if not miscounts(usage, tokens)]
        wrong = miscounts(usage, right[0])
        kind = None if any(figures(usage).values()) else if_missing
        raise Broken(": ".join([*known[:1], "; ".join(wrong)]), *frames, facts=wrong, kind=kind)


def expect_cost(
    run: Evidence, right: Sequence[Tokens], rates: Mapping[str, float], within: float = HALF_A_CENT
) -> None:
    """The result's cost is the price of one of the `right` counts."""
    cost = run.result.cost_usd if run.result else None
    if cost is None or not any(abs(cost - tokens.price(rates)) <= within for tokens in right):
        models = {turn.settings.model for turn in run.all(TurnStarted)}
        if len(models) > 1 and (cost is None or cost > right[0].price(rates)):
            raise NotApplicable("a side turn runs on another model, whose cost may be in the figure")
        got = "missing" if cost is None else f"{cost:.6g}"
        listed = ", ".join(f"{name} {rate:g}" for name, rate in rates.items())
        raise Broken(
            f"cost_usd is {got}, not {right[0].price(rates):.6g}",
            *usage_frames(run)[-1:],
            detail=f"{right[0]}, at {listed} USD a million",
        )
