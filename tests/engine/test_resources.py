"""Threads and memory follow the limits of the container's cgroup."""

import os

import pytest

from lexweave import InputError
from lexweave.engine import resources

VERSION_1 = "4:memory:/pod/app\n2:cpu,cpuacct:/pod/app\n"


@pytest.mark.parametrize(
    ("membership", "files", "core_count", "memory_bytes"),
    [
        ("0::/\n", {"cpu.max": "250000 100000", "memory.max": "4096"}, 3, 4096),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64, None),
        (
            "0::/pod/app\n",
            {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000", "pod/memory.max": "9"},
            1,
            9,
        ),
        (
            VERSION_1,
            {
                "cpu/cpu.cfs_quota_us": "400000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "8192",
            },
            4,
            8192,
        ),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64, None),
    ],
)
def test_limits_are_the_smallest_of_machine_and_cgroups(
    write_file, tmp_path, monkeypatch, membership, files, core_count, memory_bytes
):
    for name, content in files.items():
        write_file(f"cgroup/{name}", content + "\n")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP_FILE", write_file("membership", membership))
    monkeypatch.setattr(resources, "_read_cpu_quota", resources._read_cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    expected_bytes = memory_bytes or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert resources.count_cores() == core_count
    resources.check_memory(expected_bytes, "the vectors", "Lower --dim.")
    with pytest.raises(InputError, match="the vectors need"):
        resources.check_memory(expected_bytes + 1, "the vectors", "Lower --dim.")
