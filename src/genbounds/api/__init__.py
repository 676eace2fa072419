"""The public functions. They take what a user holds, and call the library that the jobs call."""
