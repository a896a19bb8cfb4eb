"""How mutants and variants are declared, launched and checked."""
