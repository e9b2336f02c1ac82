"""spark-submit jobs/retrofit.py ... takes the arguments of `lexweave retrofit`."""

from lexweave.cli import launch

launch("retrofit")
