"""Runtimes: they host the workers and transport the messages between them."""
