"""spark-submit jobs/features.py ... takes the arguments of `lexweave features`."""

from lexweave.cli import launch

launch("features")
