"""CPU seconds of whole commands, with bytecode and kernels cached, against `import numba`."""

import os
import resource
import statistics
import subprocess
import sys

import pytest

from agent2d_py.jit.cache import PACKAGE_DIRECTORY

# The arguments of `python`, and the expected exit status.
SHORT_COMMANDS = {
    "import numba": ("-c __import__('numba')", 0),
    "help": ("-m agent2d_py --help", 0),
    "bad argument": ("-m agent2d_py match --cycles=x", 2),
    "bad key of improve": ("-m agent2d_py train improve.yaml --set=unknown=1", 1),
    "bad key of set-plays": ("-m agent2d_py train set_plays.yaml --set=unknown=1", 1),
    "bad key of playbook": ("-m agent2d_py train find_plays.yaml --set=unknown=1", 1),
    "short match": ("-m agent2d_py match --cycles=100", 0),
    "full match": ("-m agent2d_py match", 0),
    "2 stored matches": ("-m agent2d_py arena --matches=2 --out=out server::half_time=1", 0),
    "100 stored matches": ("-m agent2d_py arena --matches=100 --out=out server::half_time=1", 0),
}
# The arguments of `agent2d`. `{log}` is one of the four full matches in the directory `{logs}`.
LOG_COMMANDS = {
    "analyze 1 log": "analyze {log} --out=report.html",
    "analyze 4 logs": "analyze {logs} --out=report.html",
    "scout 1 log": "scout {log} --team=agent2d_py",
    "scout 4 logs": "scout {logs} --team=agent2d_py",
    "clip 100 cycles": "clip {log} clip.mp4 1000 1099",
    "clip full match": "clip {log} clip.mp4",
}


def measure_cpu_seconds(directory, arguments, expected_status=0):
    environment = os.environ | {
        "PYTHONPATH": str(PACKAGE_DIRECTORY.parent),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, capture_output=True
    )
    assert process.returncode == expected_status, process.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds


def record_median_cpu_seconds(benchmark, round_count, *arguments):
    cpu_seconds = []
    benchmark.pedantic(
        lambda: cpu_seconds.append(measure_cpu_seconds(*arguments)), rounds=round_count
    )
    benchmark.extra_info["CPU seconds"] = round(statistics.median(cpu_seconds), 2)
    print(benchmark.name, benchmark.extra_info)


@pytest.fixture(scope="module")
def log_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    measure_cpu_seconds(directory, ["-m", "agent2d_py", "arena", "--matches=4", "--out=arena"])
    return directory / "arena" / "matches"


@pytest.mark.benchmark(group="start-up")
@pytest.mark.parametrize("name", SHORT_COMMANDS)
def test_measure_startup_time(benchmark, tmp_path, name):
    command, expected_status = SHORT_COMMANDS[name]
    arguments = tmp_path, command.split(), expected_status
    measure_cpu_seconds(*arguments)  # fills the caches, and stores the arena's matches
    record_median_cpu_seconds(benchmark, 3, *arguments)


@pytest.mark.benchmark(group="commands on logs")
@pytest.mark.parametrize("name", LOG_COMMANDS)
def test_measure_log_command_time(benchmark, tmp_path, log_directory, name):
    paths = {"log": min(log_directory.rglob("*.rcg.gz")), "logs": log_directory}
    arguments = [argument.format(**paths) for argument in LOG_COMMANDS[name].split()]
    record_median_cpu_seconds(benchmark, 1, tmp_path, ["-m", "agent2d_py", *arguments])
