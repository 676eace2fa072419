"""Data sets: synthetic, public and users' own; samples of them; and fixed front ends."""
