"""What lies above the stage must not give `trust.outside-git` a pass."""

import pytest

from tests.support.project import CAREFUL


@pytest.mark.parametrize(("head", "status"), [(True, "not_applicable"), (False, "warn")])
def test_a_git_folder_above_the_stage(project, head, status):
    """Real codex's sandbox leaves an empty one in /tmp when it is killed."""
    (project.temp / ".git").mkdir()
    if head:
        (project.temp / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    project.harness(CAREFUL)
    assert project.statuses("--rule", "trust.outside-git")[1] == {"trust.outside-git": status}
