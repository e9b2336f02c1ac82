"""Conversion to GraphFrames."""

from typing import Any

import pyarrow as pa

from lexweave.job.spark_frames import create_frame


def graphframes_package() -> str:
    """Return the Maven coordinates of the jar for the installed pyspark and graphframes."""
    from importlib.metadata import version

    if version("pyspark").startswith("3"):
        return "io.graphframes:graphframes-spark3_2.12:0.11.0"  # The last build for Spark 3.
    return f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"


def to_graphframe(spark: Any, vertices: pa.Table, edges: pa.Table) -> Any:
    """Create a GraphFrame from `vertices` (id) and `edges` (src, dst). It needs the jar."""
    from graphframes import GraphFrame

    return GraphFrame(create_frame(spark, vertices), create_frame(spark, edges))
