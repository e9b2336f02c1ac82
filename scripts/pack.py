"""Pack lexweave with its compiled kernels, and print the flags that ship it with spark-submit.

OUT.tar or OUT.tar.gz is for --archives, and also has the libraries of this environment and WordNet.
OUT.zip is for --py-files, on a cluster that has the libraries installed.

The cluster needs the same system and minor version of Python. An executor with another type of
processor compiles the kernels again.
"""

import argparse
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from compile_kernels import compile_kernels
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import lexweave
from lexweave.kernels.code_cache import ENTRY_SUFFIX, PACKED_DIRECTORY, find_cache_directory
from lexweave.lexicon.installed import find_wordnet

#: Spark brings its own Python package, and no job that runs on a cluster imports the others.
OMITTED_LIBRARIES = {"gensim", "graphframes-py", "pyspark", "rouge-score", "scikit-learn"}
#: Of a library: its scripts, tests and C headers. Each node unpacks the archive file by file.
UNUSED_DIRECTORIES = {"..", "tests", "include"}
#: The name under which Spark unpacks the archive, in a container's working directory.
ALIAS = "lexweave-env"

#: A file, and its name in the archive.
Member = tuple[Path, str]


def collect_dependencies(name: str, found_names: set[str]) -> set[str]:
    """Add the transitive dependencies of the distribution `name` to `found_names`."""
    environment = {"extra": "spark" if name == "lexweave" else ""}
    for requirement in map(Requirement, distribution(name).requires or ()):
        dependency = canonicalize_name(requirement.name)
        is_used = not requirement.marker or requirement.marker.evaluate(environment)
        if is_used and dependency not in found_names | OMITTED_LIBRARIES:
            found_names.add(dependency)
            collect_dependencies(dependency, found_names)
    return found_names


def list_package_files() -> Iterator[Member]:
    """Yield the files of lexweave, and all kernels that this machine has compiled."""
    package_directory = Path(lexweave.__file__).parent
    for path in sorted(package_directory.rglob("*")):
        if path.is_file() and path.suffix != ENTRY_SUFFIX:
            yield path, path.relative_to(package_directory.parent).as_posix()
    if not (cache_directory := find_cache_directory()):
        raise SystemExit(
            "the kernels cannot be saved. Set NUMBA_CACHE_DIR to a writable directory."
        )
    for path in sorted(cache_directory.glob(f"*{ENTRY_SUFFIX}")):
        yield path, f"lexweave/kernels/{PACKED_DIRECTORY}/{path.name}"


def list_library_files() -> Iterator[Member]:
    for name in sorted(collect_dependencies("lexweave", set())):
        for file in distribution(name).files:
            if not UNUSED_DIRECTORIES & set(file.parts) and file.locate().is_file():
                yield Path(file.locate()), str(file)


def find_wordnet_directory(temporary_directory: Path) -> Path:
    """Return the directory of WordNet's data files, which may first have to be unpacked."""
    path = Path(find_wordnet())
    if path.is_dir():
        return path
    shutil.unpack_archive(path, temporary_directory)
    return next(temporary_directory.rglob("data.noun")).parent


def write_zip_file(archive_path: str) -> list[str]:
    """Write the archive for --py-files, and return its flags."""
    with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, name in list_package_files():
            if "__pycache__" not in name:
                archive.write(path, name)
    return ["--py-files", archive_path]


def write_tar_file(archive_path: str) -> list[str]:
    """Write the archive for --archives, and return its flags."""
    options = {"mode": "w:gz", "compresslevel": 1} if archive_path.endswith("gz") else {"mode": "w"}
    with (
        tarfile.open(archive_path, dereference=True, **options) as archive,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        for path, name in [*list_package_files(), *list_library_files()]:
            archive.add(path, name)
        archive.add(find_wordnet_directory(Path(temporary_directory)), "wordnet")
    flags = ["--archives", f"{archive_path}#{ALIAS}"]
    # The job itself runs in YARN's application master in cluster mode, and in a task with Connect.
    for process in ("executorEnv", "yarn.appMasterEnv"):
        flags += ["--conf", f"spark.{process}.PYTHONPATH={ALIAS}"]
        flags += ["--conf", f"spark.{process}.WNSEARCHDIR={ALIAS}/wordnet"]
    return flags


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive_path", metavar="OUT")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="the jobs to compile (default: all)")
    arguments = parser.parse_args()
    compile_kernels(arguments.jobs)
    write_archive = write_zip_file if arguments.archive_path.endswith(".zip") else write_tar_file
    print(*write_archive(arguments.archive_path))


if __name__ == "__main__":
    main()
