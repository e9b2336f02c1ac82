"""spark-submit jobs/build.py ... takes the arguments of `lexweave build`."""

from lexweave.cli import launch

launch("build")
