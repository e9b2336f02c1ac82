"""The entries of a result's manifest that describe its inputs and the engine's work."""

from collections.abc import Mapping, Sequence
from typing import Any

from lexweave.engine.driver import Engine
from lexweave.engine.shard import COUNTERS
from lexweave.io.paths import InputFile
from lexweave.io.rejects import sort_locations

_MAX_LISTED_INPUTS = 1000


def describe_inputs(files: Sequence[InputFile]) -> list[dict[str, Any]]:
    """Return the value of `inputs`."""
    return [{"path": str(file), "bytes": file.size} for file in files[:_MAX_LISTED_INPUTS]]


def describe_skipped_lines(text_by_location: Mapping[str, str]) -> list[dict[str, str]]:
    """Return the value of `skipped_lines`, by file and line."""
    locations = sort_locations(text_by_location)
    return [{"where": location, "text": text_by_location[location]} for location in locations]


def describe_engine(engine: Engine) -> dict[str, int]:
    """Return the value of `engine`."""
    return {
        "plans": engine.plan_count,
        "plans_resumed": engine.resumed_plan_count,
        "restarts": engine.restart_count,
        "bytes_to_driver": engine.bytes_to_driver,
    }


def describe_shards(engine: Engine) -> list[dict[str, Any]]:
    """Return the value of `shard_stats`."""
    shard_stats = []
    for index, counters in enumerate(engine.counters.tolist()):
        stats = {
            "shard": index,
            "worker": engine.workers[index],
            "peak_bytes": int(engine.peak_bytes[index]),
        }
        for name, value in zip(COUNTERS, counters, strict=True):
            stats[name] = round(value, 4) if name == "busy_s" else int(value)
        shard_stats.append(stats)
    return shard_stats
