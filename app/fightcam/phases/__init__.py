"""Per-person phases around a fight, after Blunsden and Fisher (2009)."""
