"""The `features` command."""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.engine import storage
from lexweave.engine.plan import step
from lexweave.engine.shard import Shard
from lexweave.engine.storage import Spill
from lexweave.inputs.sequences import create_sequence_reader, load_sequences, open_sequence_inputs
from lexweave.inputs.taggers import open_word_inputs
from lexweave.io import paths
from lexweave.io.results import write_part
from lexweave.job.context import Job
from lexweave.kernels.arrays import create_list_array
from lexweave.options.tagging import FeaturesOptions
from lexweave.tagging.batches import BatchBoundaries, SequenceSet
from lexweave.tagging.features.extractor import FeatureExtractor, TokenAttributes
from lexweave.tagging.formats import crfsuite

_TOKENS_PER_BATCH = 1 << 15


def run(options: FeaturesOptions, job: Job) -> None:
    reader = create_sequence_reader(options, job.language)
    files = open_sequence_inputs(job, options.sequences, reader, options.read_options)
    word_inputs = open_word_inputs(job, options)
    engine = job.start_engine(reader.choose_shard_count(files))
    sentences = load_sequences(job, files, reader)
    job.counts |= {"sentences": sentences.sentence_count, "tokens": sentences.token_count}
    extractor = FeatureExtractor.from_tables([], word_inputs.load_tables(job)).choose_templates(
        sentences.field_names,
        options.template,
        options.default_features is not False,
        uses_documents=bool(options.document_features),
    )
    text_directory = job.scratch_directory if options.format == "crfsuite" else None
    write = step(
        _write_features,
        engine.share(sentences),
        engine.share(extractor),
        job.create_table_directory("features"),
        text_directory,
    )
    with job.time_stage("features"):
        text_spills = engine.run(write)
        if text_directory:
            text_path = paths.join(job.staging_directory, "features.crfsuite")
            engine.run(step(_concatenate_spills, text_spills, text_path))


def _write_features(
    shard: Shard,
    sentence_set: SequenceSet,
    extractor: FeatureExtractor,
    table_directory: str,
    text_directory: str | None,
) -> list[Spill]:
    """Write the shard's table parts. With `text_directory`, also spill CRFsuite's format there."""
    text_spills = []
    boundaries = BatchBoundaries(keeps_passages=extractor.uses_passages)
    batches = sentence_set.iterate_batches(shard, _TOKENS_PER_BATCH, boundaries)
    for batch_index, (first_index, sentences) in enumerate(batches):
        offsets, fields = sentences.offsets, sentences.fields
        features = TokenAttributes(sentences, extractor).extract_features()
        used_ids = features.find_used_ids()
        names = features.get_names(used_ids)
        name_indices = np.searchsorted(used_ids, np.arange(len(features.keys)))
        features = features._replace(ids=name_indices[features.ids])
        entry_names = names.cast(pa.string()).take(features.ids)
        columns: dict[str, Any] = {
            "sentence": first_index + np.arange(sentences.sentence_count),
            "tokens": create_list_array(offsets, fields["token"].cast(pa.string())),
            "labels": create_list_array(offsets, fields["label"].cast(pa.string())),
            "features": create_list_array(
                offsets, create_list_array(features.offsets, entry_names)
            ),
        }
        write_part(table_directory, shard.index, columns, batch_index)
        if text_directory:
            with storage.open_spill_writer(text_directory, np.uint8) as writer:
                writer.append(crfsuite.format_sentences(offsets, fields["label"], features, names))
            text_spills.append(writer.spill)
        shard.record_progress(work=len(features.ids))
    return text_spills


def _concatenate_spills(shard: Shard, spills_by_shard: list[list[Spill]], path: str) -> None:
    """CRFsuite reads one file, so one shard joins the parts."""
    if shard.index == 0:
        with paths.open_atomic_writer(path) as stream:
            for spill in storage.find_spills(spills_by_shard):
                stream.write(spill.read(0, spill.length))
