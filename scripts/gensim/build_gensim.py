"""A build backend that compiles gensim's source release on Python 3.14 and later.

gensim 4.4.0 has no wheels for those, and its source release holds C files from a Cython too old
for them (piskvorky/gensim, issue 3634). Without the C files, its own set-up writes them afresh.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "4.4.0"
SHA256 = "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def _run_pip(*arguments):
    command = [sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-build-isolation"]
    subprocess.run(command, check=True)


def _drop_lines(path, word):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if word not in line))


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with tempfile.TemporaryDirectory() as directory:
        build_directory = Path(directory)
        (build_directory / "pin.txt").write_text(f"gensim=={RELEASE} --hash=sha256:{SHA256}")
        _run_pip(
            "download",
            "-r",
            build_directory / "pin.txt",
            "--no-binary",
            "gensim",
            "--dest",
            build_directory,
        )
        shutil.unpack_archive(
            build_directory / f"gensim-{RELEASE}.tar.gz", build_directory, filter="data"
        )
        source = build_directory / f"gensim-{RELEASE}"
        for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
            generated.unlink()
        # The release lacks the source of fastss, which only its Levenshtein index uses.
        _drop_lines(source / "setup.py", "fastss")
        _drop_lines(source / "gensim" / "similarities" / "__init__.py", "levenshtein")
        with (source / "setup.cfg").open("a") as settings:
            settings.write(f"\n[build_ext]\nparallel = {os.cpu_count()}\n")
        _run_pip("wheel", source, "--wheel-dir", build_directory / "built")
        (wheel,) = (build_directory / "built").iterdir()
        shutil.move(wheel, wheel_directory)
        return wheel.name
