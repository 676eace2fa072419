"""Score how well measures order networks by their generalization gap."""
