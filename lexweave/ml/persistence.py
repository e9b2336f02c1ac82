"""Save and load stages. All files pass through Spark, so a path is one that the cluster can reach.

A model's result is the Parquet table `data`, with the columns `name`, `start` and `data`: the
relative path of a file, a byte offset, and the bytes there.
"""

from typing import Any

import pyarrow as pa
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter

from lexweave.engine.runtimes.sessions import get_active_session, is_connect_session
from lexweave.errors import InputError
from lexweave.job.spark_frames import create_frame
from lexweave.result import Result

_CHUNK_BYTES = 1 << 22


class StageWriter(DefaultParamsWriter):
    def __init__(self, stage: Any) -> None:
        super().__init__(stage)
        self.session(get_active_session())

    def _handleOverwrite(self, path: str) -> None:
        if is_connect_session(self.sparkSession):  # The inherited method needs a JVM.
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)


class StageReader(DefaultParamsReader):
    def __init__(self, stage_class: type) -> None:
        super().__init__(stage_class)
        self.session(get_active_session())


class ModelWriter(StageWriter):
    def saveImpl(self, path: str) -> None:
        files = self.instance.result.read_files(self.instance.unsaved_tables)
        # A batch for each chunk, so that Spark can divide a large model among tasks.
        batches = [
            pa.record_batch(
                {"name": [name], "start": [start], "data": [data[start : start + _CHUNK_BYTES]]}
            )
            for name, data in files.items()
            for start in range(0, len(data) + 1, _CHUNK_BYTES)
        ]
        super().saveImpl(path)
        create_frame(self.sparkSession, pa.Table.from_batches(batches)).write.parquet(
            f"{path}/data"
        )


class ModelReader(StageReader):
    def load(self, path: str) -> Any:
        model = super().load(path)
        chunks_by_name: dict[str, list[bytes]] = {}
        rows = self.sparkSession.read.parquet(f"{path}/data").toLocalIterator()
        for name, _, data in sorted(rows):
            if ".." in name or name.startswith("/"):
                raise InputError(f"{path}: not a saved lexweave stage: it names the file {name!r}.")
            chunks_by_name.setdefault(name, []).append(data)
        files = {name: b"".join(chunks) for name, chunks in chunks_by_name.items()}
        model.result = Result.from_files(files)
        return model
