"""How well measures order networks by their generalization gap, by the field's four scores."""
