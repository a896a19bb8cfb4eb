"""How the rules find a text in what a harness made of it."""

import json

import pytest

from pytest_agentconformance.rules._shared.endings import holds

TEXT = 'Voilà, "\\1" & 🚢'


@pytest.mark.parametrize(
    "output",
    [TEXT, json.dumps(TEXT), json.dumps(TEXT, ensure_ascii=False).replace("&", "\\u0026")],
    ids=["as it is", "as Python writes JSON", "as Go does"],
)
def test_a_text_is_found_inside_json(output):
    assert holds(output, TEXT)
    assert not holds(output.replace("Voil", "Vil"), TEXT)
