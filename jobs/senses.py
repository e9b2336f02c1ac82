"""spark-submit jobs/senses.py ... takes the arguments of `lexweave senses`."""

from lexweave.cli import launch

launch("senses")
