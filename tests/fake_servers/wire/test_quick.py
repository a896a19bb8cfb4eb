import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_agentconformance.fake_servers import quick

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
STYLES = [{}, {"ensure_ascii": False, "separators": (",", ":")}, {"sort_keys": True}]


@given(VALUES, st.sampled_from(STYLES))
def test_it_writes_and_reads_as_json_does(value, style):
    text = json.dumps(value, **style)
    assert quick.dumps(value, **style) == text
    assert repr(quick.loads(f" {text}\r\n".encode())) == repr(json.loads(text))


@pytest.mark.parametrize("text", ["", "{", '{"a" 1}', "[1] x", '"\n"', "nope"])
def test_bad_text_is_a_value_error_though_json_was_never_imported(text):
    code = f"exec(open({quick.__file__!r}).read())\ntry: loads({text!r})\nexcept ValueError: print('refused')"
    assert subprocess.run([sys.executable, "-ISc", code], capture_output=True).stdout == b"refused\n"


@pytest.mark.parametrize("change", ["sys.modules['_json'] = None", "_json.make_encoder = lambda one: None"])
def test_it_gives_way_to_json_where_the_private_api_differs(change):
    source = f"exec(open({quick.__file__!r}).read())"
    code = f"import sys, json, _json\n{change}\n{source}\nprint(dumps(loads('[1]')), dumps is json.dumps)"
    assert subprocess.run([sys.executable, "-ISc", code], capture_output=True).stdout == b"[1] True\n"
