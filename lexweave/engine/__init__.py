"""Supersteps over sharded arrays: the driver, its workers, and the runtimes that host them."""
