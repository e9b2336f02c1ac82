"""Sense vectors."""
