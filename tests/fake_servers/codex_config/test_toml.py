import tomllib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_agentconformance.fake_servers.codex_config import toml
from pytest_agentconformance.fake_servers.codex_config.overrides import parse_override

KEYS = st.sampled_from(["a", "b", "a.b", "a.b.c", "b.a", "a-_1", '"a"', "a .b", "", "é"])
VALUES = st.sampled_from(
    [
        *("true", "1", "-0", "01", "1.5", "1e3", "null", "NaN", "inf", "word", "", "1 # why", "1 2"),
        *('"x"', '"a=b"', '"#"', '"\\/"', '"\\n"', '"\x7f"', "'x'", '["x", 1, [true]]', "[1,]", "[null]"),
        *("{}", '{"a": 1}', "{a = 1}"),
    ]
)
LINES = st.one_of(
    st.builds("{} = {}".format, KEYS, VALUES),
    st.builds("{}=true".format, KEYS),
    st.builds("[{}]".format, KEYS),
    st.sampled_from(["", " # why", "# \x01", "[[a]]", "\r"]),
)


def read(parse, text):
    try:
        return repr(parse(text))
    except ValueError:
        return None


@settings(max_examples=600)
@given(st.lists(LINES, max_size=5).map("\n".join))
def test_the_short_cut_reads_what_tomllib_reads(text):
    assert read(toml.parse, text) == read(tomllib.loads, text)


def table_of(values):
    member = st.builds("{}{}{}".format, KEYS, st.sampled_from(["=", " = ", ":", ""]), values)
    return st.lists(member, max_size=3).map(lambda members: "{" + ",".join(members) + "}")


@settings(max_examples=600)
@given(table_of(VALUES | table_of(VALUES)))
@example('{a=1,"a"=2}')
@example('{"x.y"={a-_1=["=",{b=true}]}, c = "d:e"}')
def test_the_short_cut_for_a_table_reads_what_the_whole_parser_reads(text):
    assert read(toml.parse_value, text) == read(lambda it: toml.parse(f"value = {it}")["value"], text)


def test_an_inline_table_may_span_lines_and_end_in_a_comma():
    assert toml.parse('\ufeffa = {\n b = "{ , }", # why\n c = [1,\n 2],\n}') == {
        "a": {"b": "{ , }", "c": [1, 2]}
    }


def test_crlf_stays_inside_a_string_of_several_lines():
    text = 'a = """\nx\\\n  y\n"""\nb = \'\'\'\n"x"\ny\'\'\'\n'.replace("\n", "\r\n")
    assert toml.parse(text) == {"a": "xy\r\n", "b": '"x"\r\ny'}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("never", "never"),
        (" 'a' ", "a"),
        ("true", True),
        ("truest", "truest"),
        ('"open', "open"),
        ("[1]", [1]),
    ],
)
def test_an_override_that_is_not_toml_is_text(text, value):
    assert parse_override(f"key={text}") == ("key", value)
