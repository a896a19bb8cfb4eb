"""The decorators that declare a mutant or a variant.

The decorated class derives from one class of the reference (a harness, one of its parts, the driver or the
service), and takes its place. All decorators accept:

- `on`: the transport; by default each one that has such a class
- `parts`: more classes that take their bases' places
- `profile`: the profile that it is checked under
- `without`: capabilities of the reference that it does not declare
- `config`: more keys of its table in the config, such as `policy`; a `supports` there adds to the rest
- `client`: for a service, what asks it: `driver`, or `curl`, which has no capabilities
- `sweep`: only the sweep tries it, where another of its rule's is enough for each run of the tests
"""

APP_SERVER, EXEC, ACP = "app-server", "exec", "acp"

DECLARED = {}


class Declared:
    def __init__(
        self, cls, *, on=None, parts=(), profile="unattended", without=(), config=(), client=None, sweep=False
    ):
        self.cls = cls
        self.name = f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"
        self.on = on
        self.parts = (cls, *parts)
        self.profile = profile
        self.without = frozenset(without)
        self.config = dict(config)
        self.client = client
        self.sweep = sweep
        assert self.name not in DECLARED, f"{self.name} is declared twice"
        DECLARED[self.name] = self


class Mutant(Declared):
    def __init__(self, cls, target, also, **options):
        super().__init__(cls, **options)
        self.target = target
        self.also = also

    def breaks(self, transport):
        return {self.target, *(self.also.get(transport, ()) if isinstance(self.also, dict) else self.also)}


class Variant(Declared):
    def __init__(self, cls, globs, passes, narrow=False, **options):
        super().__init__(cls, **options)
        self.narrow = narrow
        self.globs = globs
        self.passes = frozenset(passes)


class Sensitive(Declared):
    def __init__(self, cls, rule, scenarios, **options):
        super().__init__(cls, **options)
        self.rule = rule
        self.scenarios = set(scenarios)


def sensitive(rule, *scenarios, **options):
    """It keeps the rule in its fixed scenarios, and of the varied ones breaks it in exactly these."""
    return lambda cls: Sensitive(cls, rule, scenarios, **options).cls


def mutant(target, *, also=(), **options):
    """It fails or warns on the rule `target`, on those in `also` (or `also[transport]`), and on no other."""
    return lambda cls: Mutant(cls, target, also, **options).cls


def variant(*globs, passes=(), **options):
    """It neither fails nor warns, and has the status pass on `passes`.

    Only the sweep holds it to more than those and the rules that match `globs`, unless it is `narrow`: sound
    in one way of its own, and written with no care for the other rules.
    """
    return lambda cls: Variant(cls, globs, passes, **options).cls
