"""Putting a mutant's classes into the reference harness."""

from pytest_agentconformance.reference.acp import AcpHarness
from pytest_agentconformance.reference.driver import HARNESSES, Driver

from .declaring import ACP


def _mixed(override, base):
    """A class with both, or None if `override` is for another place than `base`."""
    original = next(cls for cls in override.__mro__ if ".reference." in cls.__module__)
    if issubclass(override, base):
        return override
    return type(override.__name__, (override, base), {}) if issubclass(base, original) else None


def assemble(parts, transport):
    """The driver's class and the harness's, or None if a part has no place on this transport."""
    driver, harness = Driver, AcpHarness if transport == ACP else HARNESSES[transport]
    # The service stands where the driver does. Importing it would slow every other mutant down.
    driver = next((base for part in parts for base in part.__mro__ if base.__name__ == "Service"), driver)
    for part in parts:
        slots = [name for name in dir(harness) if name.endswith("_class")]
        filled = {name: mixed for name in slots if (mixed := _mixed(part, getattr(harness, name)))}
        if filled:
            harness = type(harness.__name__, (harness,), filled)
        elif mixed := _mixed(part, harness):
            harness = mixed
        elif mixed := _mixed(part, driver):
            driver = mixed
        else:
            return None
    return driver, harness


def main(parts, transport):
    driver, harness = assemble(parts, transport)
    return driver(harness).main()
