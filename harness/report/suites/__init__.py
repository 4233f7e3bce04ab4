"""The sections that answer the suites' own questions."""
