"""Run a command with validated options."""

from dataclasses import replace
from typing import Any

from lexweave.commands.registry import Command
from lexweave.job.options import EngineOptions


def writes_result(options: Any) -> bool:
    """Return whether `options` describe a job that writes a result directory."""
    return isinstance(options, EngineOptions) and not getattr(options, "dry_run", False)


def execute_command(
    command: Command, options: Any, output_directory: str | None = None, is_submitted: bool = False
) -> dict[str, Any]:
    """Return a job's manifest, or any other command's metrics.

    `is_submitted` is True under `spark-submit`, whose session the job then uses.
    """
    module = command.import_module()
    if not isinstance(options, EngineOptions):
        return module.run(options)
    from lexweave.job.context import Job, open_transient_job

    if not writes_result(options):
        local_options = replace(options, master=None, runtime="embedded")
        with open_transient_job(command.name, local_options) as job:
            return module.predict_cost(options, job)
    assert output_directory
    with Job(command.name, options, output_directory, is_submitted) as job:
        job.run(module.run)
        return job.commit()
