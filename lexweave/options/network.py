"""Declare `--network-format`. `lexweave --help` imports this module, so it stays light."""

from typing import Any

from lexweave.errors import InputError
from lexweave.job.option_spec import option
from lexweave.lexicon.formats.names import NETWORK_FORMATS


def declare_network_format() -> Any:
    """Return the dataclass field `network_format: tuple[str, ...]` of a job with `--network`."""
    return option(
        (),
        "format of --network (default: auto); give it once, or once for each --network",
        choices=NETWORK_FORMATS,
        repeats=True,
    )


def pair_network_formats(names: tuple[str, ...], formats: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each distinct value of `--network` with its format.

    A single format applies to every path. The name `wordnet` has only one format, and keeps it.
    """
    if formats and not names:
        raise InputError("--network-format needs --network.")
    if len(formats) == len(names):
        return list(dict.fromkeys(zip(names, formats, strict=True)))
    if len(formats) > 1:
        raise InputError(
            f"--network-format has {len(formats)} values and --network has {len(names)}. "
            "Give --network-format once, or once for each --network."
        )
    shared_format = formats[0] if formats else "auto"
    return [(name, "auto" if name == "wordnet" else shared_format) for name in dict.fromkeys(names)]
