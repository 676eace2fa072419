"""What the Python calls share: reading their arguments, and running a method on them."""
