"""`embed` on four Spark workers in network namespaces, with rate-limited links. It needs root.

network.py [MEGABITS_PER_SECOND...]. The first run of the session only warms it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
from harness import ROOT, print_row

sys.path.insert(0, str(ROOT))
from tests.spark.namespaces import limit_link_rate, start_bridged_cluster
from tests.support import create_submit_command

WORKER_COUNT = 4


def count_sent_bytes(switch: str) -> float:
    """Return the mean of the bytes that the switch has received from each worker."""
    links = json.loads(subprocess.check_output(["ip", "-n", switch, "-j", "-s", "link"]))
    ports = [f"port{host + 1}" for host in range(WORKER_COUNT)]
    byte_counts = [link["stats64"]["rx"]["bytes"] for link in links if link["ifname"] in ports]
    return sum(byte_counts) / WORKER_COUNT


def run_driver(switch: str, directory: str, *link_rates: str) -> None:
    from pyspark.sql import SparkSession

    import lexweave

    SparkSession.builder.getOrCreate()
    options = {"tokenized": True, "shards": 16, "runtime": "resident", "workers": WORKER_COUNT}
    options |= {"out": f"{directory}/model", "overwrite": True, "quiet": True}
    lexweave.embed(["a b c"] * 100, **options)
    print_row("Mbit/s", "workers", "training s", "MB sent by a worker", "s on the link")
    for link_rate in [None, *map(float, link_rates)]:
        for host in range(1, WORKER_COUNT + 1) if link_rate else ():
            limit_link_rate(switch, host, 1e6 * link_rate)
        initial_bytes = count_sent_bytes(switch)
        manifest = lexweave.embed(inputs.prepare_tokenized_wikipedia(0.5), **options).manifest
        megabytes = (count_sent_bytes(switch) - initial_bytes) / 1e6
        print_row(
            round(link_rate) if link_rate else "no limit",
            len({shard["worker"] for shard in manifest["shard_stats"]}),
            float(manifest["timings"]["train"]),
            round(megabytes),
            8 * megabytes / link_rate if link_rate else "",
        )


def main() -> None:
    inputs.prepare_tokenized_wikipedia(0.5)
    settings = [f"spark.cores.max={WORKER_COUNT}", "spark.executor.memory=512m"]
    settings += ["spark.lexweave.slotWait=300"]
    with (
        tempfile.TemporaryDirectory() as directory,
        start_bridged_cluster(Path(directory, "cluster"), WORKER_COUNT) as (cluster, switch),
    ):
        arguments = "--driver", switch, directory, *(sys.argv[1:] or (1000, 500, 250))
        command = create_submit_command(
            Path(__file__).resolve(), *arguments, master=cluster.url, settings=settings
        )
        status = cluster.start_process(0, command).wait()
    sys.exit(status)


if __name__ == "__main__":
    run_driver(*sys.argv[2:]) if sys.argv[1:2] == ["--driver"] else main()
