"""The `lexweave` command, and the entry point of the launchers in `jobs/`."""

import contextlib
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from lexweave.commands.arguments import parse_command_line
from lexweave.commands.execution import execute_command, writes_result
from lexweave.commands.registry import Command
from lexweave.errors import InputError, LexweaveError, describe_error, redact_credentials
from lexweave.job.parameter_names import use_flag_names

_EXIT_FAILURE, _EXIT_BAD_INPUT, _EXIT_INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None, is_submitted: bool = False) -> NoReturn:
    # With an allocator of its own, Arrow cannot reuse what NumPy frees: 40 MB more at the peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Data is in arrays, so the garbage collector would only traverse the imported modules.
    gc.set_threshold(1_000_000)
    exit_status = run(sys.argv[1:] if argv is None else argv, is_submitted, owns_process=True)
    gc.freeze()
    sys.exit(exit_status)


def launch(job_name: str) -> NoReturn:
    """Run a job with this process's arguments, on the session that `spark-submit` provides."""
    main([job_name, *sys.argv[1:]], is_submitted="PYSPARK_GATEWAY_PORT" in os.environ)


@use_flag_names()
def run(argv: Sequence[str], is_submitted: bool = False, owns_process: bool = False) -> int:
    """Run a command line, and return its exit status.

    With `owns_process`, no other code runs in this process, so global settings may change.
    """
    command, option_values = parse_command_line(argv)
    try:
        options = command.options.create(option_values)
        if owns_process:
            _disable_arrow_pandas_import()
        with _log_to_stderr():
            metrics = _run_command(command, options, is_submitted)
    except BrokenPipeError:
        # The reader, such as `head`, has exited. Python would raise again when it flushes stdout.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (LexweaveError, OSError, MemoryError) as error:
        print(f"lexweave {command.name}: {_format_error(error)}", file=sys.stderr)
        return _EXIT_BAD_INPUT if isinstance(error, InputError) else _EXIT_FAILURE
    except KeyboardInterrupt:
        print(f"lexweave {command.name}: interrupted.", file=sys.stderr)
        return _EXIT_INTERRUPTED
    _print_metrics(metrics, options)
    return 0


def _run_command(command: Command, options: Any, is_submitted: bool) -> dict[str, Any]:
    if command.is_printable:
        from lexweave.commands.console import run_on_console

        return run_on_console(command, options, is_submitted)
    if writes_result(options) and not options.out:
        raise InputError("--out is required: the directory for the result.")
    return execute_command(command, options, getattr(options, "out", None), is_submitted)


def _print_metrics(metrics: dict[str, Any], options: Any) -> None:
    text_report = metrics.pop("text", None)
    output_path = getattr(options, "out", None)
    if options.json:
        print(json.dumps({name: value for name, value in metrics.items() if name != "files"}))
    elif text_report:
        print(text_report)
    elif output_path and not options.quiet:
        duration = f" in {metrics['timings']['total']:.1f} s" if writes_result(options) else ""
        print(f"Wrote {redact_credentials(output_path)}{duration}", file=sys.stderr)


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {describe_error(error)}"
    return str(error) if isinstance(error, LexweaveError) else describe_error(error)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if sys.stderr.isatty():
            from tqdm import tqdm

            # This clears the progress bar first, and redraws it afterwards.
            tqdm.write(record.getMessage(), file=sys.stderr)
        else:
            print(record.getMessage(), file=sys.stderr, flush=True)


@contextlib.contextmanager
def _log_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("lexweave")
    handler = _StderrHandler()
    previous_level, previous_propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    # A library that configures the root logger would print each message a second time.
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
        logger.propagate = previous_propagate


def _disable_arrow_pandas_import() -> None:
    """Arrow imports pandas if it can, which takes longer than a small job. No command needs it.

    Arrow tries once, on its first conversion. That attempt is made here with an empty `sys.path`,
    so pandas stays importable for other libraries.
    """
    import pyarrow as pa

    search_path, sys.path = sys.path, []
    try:
        pa.array([])
    finally:
        sys.path = search_path
