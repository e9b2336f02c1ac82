"""spark-submit jobs/encode.py ... takes the arguments of `lexweave encode`."""

from lexweave.cli import launch

launch("encode")
