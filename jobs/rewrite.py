"""spark-submit jobs/rewrite.py ... takes the arguments of `lexweave rewrite`."""

from lexweave.cli import launch

launch("rewrite")
