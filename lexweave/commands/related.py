"""The `related` command."""

from collections.abc import Iterator
from typing import Any

from lexweave.engine.plan import step
from lexweave.errors import InputError
from lexweave.inputs.sense_models import load_lexicon
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.io.splits import compute_shard_count, compute_splits
from lexweave.job.context import Job
from lexweave.options.wsd import RelatedOptions
from lexweave.text.wsd.context_vectors import read_context_vectors
from lexweave.text.wsd.relatedness import WordWalk, write_relatedness
from lexweave.text.wsd.word_pairs import convert_pairs_to_table, read_shard_pairs

#: Small, because each distinct word costs a walk over the whole network.
_BYTES_PER_SHARD = 1 << 12
_MAX_LOCAL_SHARDS = 16


def run(options: RelatedOptions, job: Job) -> None:
    files = job.open_inputs(options.pairs, (), convert_pairs_to_table)
    lexicon = load_lexicon(job, options)
    vectors = read_context_vectors(options.model, includes_senses=False) if options.model else None
    byte_count = sum(file.uncompressed_size for file in files)
    engine = job.start_engine(
        compute_shard_count(byte_count, _BYTES_PER_SHARD, local_maximum=_MAX_LOCAL_SHARDS)
    )
    walk = WordWalk.from_lexicon(lexicon)

    def can_split(file: InputFile) -> bool:
        return file.format != "csv" and text.can_split(file, options.encoding)

    splits = compute_splits(files, engine.shard_count, can_split)
    pairs = step(read_shard_pairs, engine.share(splits), options.encoding, options.header)
    with job.time_stage("related"):
        counts = write_relatedness(
            engine, pairs, walk, vectors, job.create_table_directory("pairs")
        )
    job.counts |= {"pairs": counts.pair_count, "scored": counts.scored_count}
    if not counts.pair_count:
        raise InputError(f"{files[0]}: holds no pairs. Each line needs two words.")


def format_result(options: RelatedOptions, result: Any) -> Iterator[str]:
    for first, second, score in zip(*result.table("pairs").to_pydict().values(), strict=True):
        yield f"{first}\t{second}\t{'' if score is None else f'{score:.4f}'}"
