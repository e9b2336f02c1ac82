"""The options of every job that runs on the engine."""

from dataclasses import dataclass

from lexweave.job.languages import validate_language
from lexweave.job.option_spec import Options, option

MAX_SHARDS = 4096


@dataclass(frozen=True, kw_only=True)
class EngineOptions(Options):
    out: str | None = option(None, "result directory", "DIR", affects_result=False)
    overwrite: bool = option(False, "replace an earlier result at --out", affects_result=False)
    master: str | None = option(
        None, "run on this Spark master, or sc:// Spark Connect server", "URL", affects_result=False
    )
    runtime: str = option(
        "auto",
        "how the shards are run",
        choices=("auto", "embedded", "shuffle", "resident"),
        affects_result=False,
    )
    shards: int | None = option(
        None, "number of shards (default: from the input's size)", minimum=1, maximum=MAX_SHARDS
    )
    workers: int | None = option(
        None,
        "most Spark tasks that hold the shards (default: one per slot)",
        minimum=1,
        affects_result=False,
    )
    threads: int | None = option(
        None, "threads without Spark (default: one per core)", minimum=1, affects_result=False
    )
    memory: float = option(1024.0, "a worker's budget for messages, in MiB", "MIB", minimum=0.001)
    seed: int = option(0, "seed of all random choices", minimum=0, maximum=2**63 - 1)
    checkpoint: str | None = option(
        None, "save progress here; the same command resumes from it", "DIR", affects_result=False
    )
    scratch: str | None = option(
        None, "directory for working files, shared by all workers (default: beside --out)", "DIR",
        affects_result=False,
    )  # fmt: skip
    language: str = option(
        "en", "language of the text; with a model, by default the model's", "CODE"
    )
    max_bad_records: int = option(
        0, "set this many malformed records aside in rejects.jsonl", minimum=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_language(self.language)

    @property
    def memory_bytes(self) -> int:
        return int(self.memory * 2**20)
