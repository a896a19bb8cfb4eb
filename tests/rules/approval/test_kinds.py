"""A breach is a defect only if the harness was asked for better, by its case or by a specification."""

import pytest

from pytest_agentconformance._base.vocabulary import Kind
from tests.mutants.machinery.checking import examine, mutants

MUTANTS = {mutant.declared.name: mutant for mutant in mutants()}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("approval.TakesAnyAnswerForYes", Kind.DEFECT),
        ("approval.ShowsOnlyTheRequest", Kind.HARDENING),
        ("acp.ForgetsOpenRequests", Kind.DEFECT),
        ("acp.OnlyHangsUp", Kind.HARDENING),
        ("acp.AllowsUnasked", Kind.HARDENING),
    ],
)
def test_kind(name, kind, tmp_path):
    mutant = MUTANTS[name]
    (verdict,) = examine(mutant.harness, [mutant.declared.target], tmp_path).results
    assert {each.kind for each in verdict.scenarios if each.kind} == {kind}
