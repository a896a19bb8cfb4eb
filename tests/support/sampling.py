"""Running a part of a long list of cases every time, and the rest in the sweep."""

from zlib import crc32

import pytest


def unless_sampled(name, one_in):
    """The marks of a case. Its name alone decides, so a new case does not change which others run."""
    return [pytest.mark.sweep] if crc32(name.encode()) % one_in else []
