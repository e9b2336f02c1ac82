"""The options of the commands. `lexweave JOB --help` imports them, so they import no algorithm."""
