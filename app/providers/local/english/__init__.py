"""Exact triples from English clauses, read off a dependency parse."""
