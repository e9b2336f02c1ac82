"""The life cycle of one job: open its inputs, start its engine, and commit its result."""

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, Self

from lexweave import __version__
from lexweave.engine.checkpoints import CheckpointStore
from lexweave.engine.driver import Engine
from lexweave.engine.progress import Progress
from lexweave.engine.resources import limit_arrow_threads
from lexweave.engine.runtimes import sessions
from lexweave.engine.runtimes.base import (
    ClusterAccessError,
    ResidentStartError,
    Runtime,
    RuntimeRequest,
)
from lexweave.engine.runtimes.selection import start_runtime
from lexweave.engine.runtimes.slots import WorkerDemand
from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.io.commit import check_output_directory, commit_result
from lexweave.io.hadoop_settings import expire_hadoop_settings
from lexweave.io.paths import InputFile
from lexweave.io.rejects import RejectCollector
from lexweave.io.task_log import TaskLog
from lexweave.io.work_directories import WorkDirectory, find_work_directory
from lexweave.job import manifest, spark_selection, staging
from lexweave.job.input_registry import InputRegistry
from lexweave.job.languages import validate_language
from lexweave.job.options import EngineOptions

#: Each worker checks that it can see this file in every shared directory.
_PROBE_FILE = "probe"
#: Each worker also checks a file from this many directories of local input.
_MAX_PROBED_INPUTS = 16

#: A command's `run`: it takes the options and the job.
type Program = Callable[[Any, Job], None]


class ProgramOutcome(NamedTuple):
    """What a finished program contributes to `Job.commit`."""

    manifest: dict[str, Any]
    #: The size in bytes of each file that was written, by path.
    written_files: dict[str, int]


class _ProgramFinished(BaseException):
    """Unwinds the client's call of a program, after a Spark task has run all of it."""


class Job(contextlib.ExitStack):
    """A context manager. On exit it releases everything except a committed result.

    A command calls `open_inputs`, then `start_engine`, and writes its tables into the directories
    from `create_table_directory`. Its caller passes it to `run`, and then calls `commit`.

    Parameters
    ----------
    name : the command's name, for the manifest and the Spark application
    is_submitted : True under `spark-submit`, whose session the job then uses
    """

    #: For intermediate files. All workers can access it. Set on entry.
    scratch_directory: str
    #: Becomes `output_directory` in `commit`. Set on entry.
    staging_directory: str
    #: Set by `start_engine`.
    engine: Engine

    def __init__(
        self, name: str, options: EngineOptions, output_directory: str, is_submitted: bool = False
    ) -> None:
        super().__init__()
        self.name = name
        self.options = options
        self.output_directory = paths.make_absolute(output_directory)
        self.progress = Progress(options.quiet)
        #: The manifest's `counts`, its other top-level entries, and its `timings` in seconds.
        self.counts: dict[str, Any] = {}
        self.details: dict[str, Any] = {}
        self.timings: dict[str, float] = {}
        #: The Spark session, or None for the embedded runtime.
        self.spark: Any = None
        self.language = validate_language(options.language)
        self.tokenization_version = results.TOKENIZATION_VERSION
        self.rejects = RejectCollector(options.max_bad_records)
        self._task_log = TaskLog()
        self._shared_directories: list[str] = []
        self._is_submitted = is_submitted
        #: True if only the existence of a session put the job on Spark.
        self._is_spark_optional = False
        self._program: Program | None = None
        self._loaded_values: list[Any] = []
        self._outcome: ProgramOutcome | None = None
        self._start_time = time.perf_counter()

    def __enter__(self) -> Self:
        options = self.options
        expire_hadoop_settings()
        limit_arrow_threads()
        check_output_directory(self.output_directory, options.overwrite)
        for directory in filter(None, (options.scratch, options.checkpoint)):
            if (paths.make_absolute(directory) + "/").startswith(self.output_directory + "/"):
                raise InputError(
                    f"{directory}: is inside the --out directory, which appears only at the end."
                )
        # Python does not call `__exit__` if `__enter__` raises.
        with contextlib.ExitStack() as rollback:
            rollback.push(super().__exit__)
            self.enter_context(self.rejects.activate())
            self.enter_context(self._task_log.collect_records())
            # The result is staged beside its destination, so that a rename can publish it.
            work_directory = self._create_work_directory(paths.get_parent(self.output_directory))
            self.staging_directory = paths.join(work_directory, "result")
            paths.make_directory(self.staging_directory)
            self.scratch_directory = work_directory
            self.spark = self._find_spark_session()
            if self.spark:
                spark_selection.check_deploy_mode(self.spark, options)
            if scratch_parent := options.scratch or spark_selection.get_scratch_setting(self.spark):
                scratch_parent = paths.make_absolute(scratch_parent)
                self.scratch_directory = self._create_work_directory(scratch_parent)
            self._inputs = InputRegistry(options, self.scratch_directory)
            rollback.pop_all()
        return self

    def run(self, program: Program) -> None:
        """Call `program(options, job)`.

        Through Spark Connect, this process runs it only up to `start_engine`. A Spark task then
        runs it from its first line, with the values that `load_once` returned here.
        """
        self._program = program
        with contextlib.suppress(_ProgramFinished):
            program(self.options, self)

    def load_once[Value](self, load: Callable[[], Value]) -> Value:
        """Return `load()`, which reads what may exist only on the caller's machine."""
        value = load()
        if self.spark and sessions.is_connect_session(self.spark):
            self._loaded_values.append(value)
        return value

    def open_inputs(
        self,
        source: Any,
        columns: Sequence[str] = (),
        convert: staging.TableConverter | None = None,
        accepts_strings: bool | None = None,
    ) -> list[InputFile]:
        """Return the files of `source`, and record them in the manifest and the checkpoints.

        Parameters
        ----------
        source : paths or globs; a pandas, Polars, Arrow or Spark table; or data for `convert`.
            Anything but paths is staged as Parquet
        columns : those of a table to stage; absent ones are ignored
        convert : converts other Python data to a table, or raises an `InputError`
        accepts_strings : whether a list of `str` is data and not paths. By default it is data
            if `convert` accepts it
        """
        return list(
            self.load_once(
                lambda: self._inputs.add_source(source, columns, convert, accepts_strings)
            )
        )

    def add_dependency(self, digest: str) -> None:
        """Invalidate checkpoints when `digest` changes. For data not opened by `open_inputs`."""
        self._inputs.add_dependency(digest)

    def adopt_model_language(self, model: Any) -> None:
        """If `model` is a result, adopt its tokenization version and, by default, its language."""
        if directory := results.find_result_directory(model):
            model_manifest = results.read_manifest(directory)
            self.tokenization_version = results.get_tokenization_version(model_manifest)
            if "language" not in self.options.given:
                self.language = validate_language(model_manifest["options"]["language"])

    def start_engine(self, default_shard_count: int) -> Engine:
        """Start the workers. All inputs must have been opened, since checkpoints depend on them."""
        shard_count = self.options.shards or default_shard_count
        checkpoints = self._open_checkpoints(shard_count)
        with self.time_stage("start"):
            try:
                self._start_workers(shard_count, checkpoints)
            except ClusterAccessError as error:
                if not self._is_spark_optional:
                    raise
                self.progress.warn_always(f"Running without the active Spark session: {error}")
                self.spark = None
                self._start_workers(shard_count, checkpoints)
        return self.engine

    @contextlib.contextmanager
    def time_stage(self, stage: str) -> Iterator[None]:
        """Add the wall time of the block to `timings[stage]`."""
        start_time = time.perf_counter()
        self.progress.enter_phase(stage)
        yield
        self.timings[stage] = self.timings.get(stage, 0) + time.perf_counter() - start_time

    def create_table_directory(self, name: str) -> str:
        """Return the directory for the parts of `name`.parquet. This ends checkpointing."""
        self.engine.stop_checkpoints()
        directory = paths.join(self.staging_directory, f"{name}.parquet")
        paths.make_directory(directory)
        return directory

    def commit(self) -> dict[str, Any]:
        """Stop the workers, publish the result, and return its manifest."""
        outcome = self._outcome or self._finish_program()
        outcome.manifest["timings"]["total"] = round(time.perf_counter() - self._start_time, 4)
        return commit_result(
            self.staging_directory,
            self.output_directory,
            outcome.manifest,
            self.options.overwrite,
            outcome.written_files,
            is_durable=find_work_directory(self.output_directory) is None,
        )

    def _finish_program(self) -> ProgramOutcome:
        self.engine.close()
        self._report_rejected_records()
        self._report_skipped_lines()
        return ProgramOutcome(self._build_manifest(), self._task_log.written_files)

    def _start_workers(self, shard_count: int, checkpoints: CheckpointStore | None) -> None:
        options = self.options
        with contextlib.ExitStack() as rollback:
            runtime = self._start_runtime(shard_count)
            rollback.callback(runtime.close)
            self.engine = Engine(
                runtime,
                shard_count,
                options.seed,
                self.scratch_directory,
                options.memory_bytes,
                self.progress,
                checkpoints,
                self.rejects,
                self._task_log,
            )
            local_paths = [file.path for file in self._inputs.files if paths.is_local(file.path)]
            probed_paths = list({os.path.dirname(path): path for path in local_paths}.values())
            self.engine.begin(self._shared_directories, probed_paths[:_MAX_PROBED_INPUTS])
            rollback.pop_all()
        self.callback(self.engine.close)
        if runtime.name == "resident":
            self.enter_context(spark_selection.hold_task_slots())

    def _start_runtime(self, shard_count: int) -> Runtime:
        options = self.options
        request = RuntimeRequest(
            options.runtime,
            f"lexweave {self.name}",
            shard_count,
            options.seed,
            self.scratch_directory,
            options.memory_bytes,
            sum(file.uncompressed_size for file in self._inputs.files),
            options.workers,
            options.threads,
        )
        self.progress.phase_listener = None
        if self.spark:
            from lexweave.engine.runtimes.actions import PhaseReporter

            reporter = PhaseReporter(self.spark, request.description)
            self.callback(reporter.close)
            self.progress.phase_listener = reporter.enter_phase
        move_driver = functools.partial(self._run_program_in_task, request)
        return start_runtime(request, self.spark, self.progress, move_driver)

    def _run_program_in_task(self, request: RuntimeRequest, demand: WorkerDemand) -> NoReturn:
        if self._program is None:
            raise ResidentStartError(
                "through Spark Connect, a program that runs in the client cannot reach the workers"
            )
        from lexweave.job.handover import Handover, run_job_in_task

        handover = Handover(
            self.name,
            self._program,
            self.options,
            self.output_directory,
            self.scratch_directory,
            self.staging_directory,
            os.getcwd(),
            self._shared_directories,
            self._inputs.files,
            self._describe_checkpoint(request.shard_count),
            self._loaded_values,
        )
        self._outcome = run_job_in_task(self.spark, handover, request, demand, self.progress)
        raise _ProgramFinished

    def _create_work_directory(self, parent: str) -> str:
        directory = WorkDirectory(parent)
        self.callback(directory.remove)
        self._share_directory(directory.path)
        return directory.path

    def _share_directory(self, directory: str) -> None:
        paths.write_bytes(paths.join(directory, _PROBE_FILE), b"")
        self._shared_directories.append(directory)

    def _find_spark_session(self) -> Any:
        """Return the session of an input DataFrame, or for paths the active one.

        Otherwise open one if the options require it.
        """
        options = self.options
        if session := spark_selection.find_frame_session(options):
            return session
        if options.runtime == "embedded":
            if options.master:
                raise InputError("--runtime embedded does not use Spark. Leave out --master.")
            return None
        if options.runtime == "auto" and not options.master and not self._is_submitted:
            self._is_spark_optional = True
            return spark_selection.find_session_for_paths(options)
        from lexweave.engine.runtimes.spark import open_spark_session

        with self.time_stage("spark"):
            return self.enter_context(open_spark_session(options.master, f"lexweave {self.name}"))

    def _describe_checkpoint(self, shard_count: int) -> dict[str, Any] | None:
        """Return the identity of this job's checkpoints, or None if it takes none."""
        if not self.options.checkpoint:
            return None
        identity = {"version": __version__, "job": self.name, **self.options.to_manifest(True)}
        return identity | {"shards": shard_count, "input": self._inputs.get_fingerprint()}

    def _open_checkpoints(self, shard_count: int) -> CheckpointStore | None:
        identity = self._describe_checkpoint(shard_count)
        if not (identity and self.options.checkpoint):
            return None
        checkpoints = CheckpointStore(paths.make_absolute(self.options.checkpoint), identity)
        self._share_directory(checkpoints.spill_directory)
        return checkpoints

    def _report_rejected_records(self) -> None:
        if rejected_count := len(self.rejects.records):
            self.counts["rejected"] = rejected_count
            path = paths.join(self.staging_directory, "rejects.jsonl")
            paths.write_bytes(path, self.rejects.to_json_lines())
            self.progress.warn(f"Skipped {rejected_count:,} bad records; see rejects.jsonl")

    def _report_skipped_lines(self) -> None:
        """Name in the log and in the manifest each input line that was not read as data."""
        if lines := manifest.describe_skipped_lines(self._task_log.skipped_lines):
            self.counts["skipped_lines"] = len(lines)
            self.details["skipped_lines"] = lines
            for line in lines:
                self.progress.warn(f"{line['where']}: skipped {line['text']!r}")

    def _build_manifest(self) -> dict[str, Any]:
        engine, files = self.engine, self._inputs.files
        resolved_options = {"shards": engine.shard_count, "language": self.language}
        return {
            "lexweave_version": __version__,
            "job": self.name,
            "options": self.options.to_manifest() | resolved_options,
            "tokenization_version": self.tokenization_version,
            "runtime": engine.runtime.name,
            "shards": engine.shard_count,
            "inputs": manifest.describe_inputs(files),
            "counts": {"input_files": len(files), **self.counts},
            "timings": {stage: round(seconds, 4) for stage, seconds in self.timings.items()},
            **self.details,
            "engine": manifest.describe_engine(engine),
            "shard_stats": manifest.describe_shards(engine),
        }


def create_temporary_directory(options: EngineOptions) -> WorkDirectory:
    """Create the parent of a result that has no `out`. A `Result` inside it keeps it alive."""
    parent = options.scratch or spark_selection.find_default_scratch(options)
    return WorkDirectory(paths.make_absolute(parent or tempfile.gettempdir()))


@contextlib.contextmanager
def open_transient_job(name: str, options: EngineOptions) -> Iterator[Job]:
    """Open a job in a temporary directory, which is deleted on exit with any result."""
    directory = create_temporary_directory(options)
    try:
        with Job(name, options, paths.join(directory.path, "result")) as job:
            yield job
    finally:
        directory.remove()
