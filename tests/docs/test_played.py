from . import played


def test_the_counts_of_what_is_played_are_current():
    assert played.PAGE.read_text() == played.page(), "run `make docs`"
