from pytest_agentconformance.transcripts.scrubber import Scrubber


def test_a_secret_id_is_masked_and_an_id_of_the_same_moment_is_not():
    secret, other = "019b5f3a-7c11-7d02-9e41-0f6a2c9d83b7", "019b5f3a-7cd2-745a-8c7c-b76d127456cf"
    assert Scrubber([], {}, [secret]).text(f"{secret} {other}") == f"[redacted] {other}"
