"""spark-submit jobs/disambiguate.py ... takes the arguments of `lexweave disambiguate`."""

from lexweave.cli import launch

launch("disambiguate")
