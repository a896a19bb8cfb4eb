"""The service family: what only a harness that outlives its requests can get wrong."""
