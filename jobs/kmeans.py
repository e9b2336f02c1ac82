"""spark-submit jobs/kmeans.py ... takes the arguments of `lexweave kmeans`."""

from lexweave.cli import launch

launch("kmeans")
