import pytest

from pytest_agentconformance.model.pack import shipped_packs

OLDEST, *BETWEEN, NEWEST = (pack.version for pack in shipped_packs())
#: Every release, of which a default run takes the oldest and the newest.
RELEASES = [OLDEST, *(pytest.param(version, marks=pytest.mark.sweep) for version in BETWEEN), NEWEST]
