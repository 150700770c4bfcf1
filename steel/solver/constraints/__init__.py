"""Rows of every kind, and the projected Gauss-Seidel (PGS) iteration that solves them."""
