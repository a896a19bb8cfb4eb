"""Mutants and variants: small overrides of the reference harness, in one module for each family of rules.

A mutant has one defect, and shows that a rule can fail. A variant conforms in another way than the
reference does, and shows that a rule is not fitted to it. `python -m tests.mutants NAME` tries one.

A family's module is imported by every run of its mutants, so it imports only `reference` and the standard
library.
"""

from .machinery.declaring import ACP, APP_SERVER, EXEC, mutant, variant

__all__ = ["ACP", "APP_SERVER", "EXEC", "mutant", "variant"]
