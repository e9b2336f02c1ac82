"""spark-submit jobs/graph.py ... takes the arguments of `lexweave graph`."""

from lexweave.cli import launch

launch("graph")
