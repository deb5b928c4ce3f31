"""Create `.venv` and install simrec in it, as in `python tools/install.py` or `python tools/install.py dev`.

It needs only the standard library, and runs on old Pythons far enough to say that they are too old.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
PIP = [PYTHON, "-m", "pip"]
CONSTRAINTS = "constraints.txt"

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)
OLDEST_MACOS = 14
# Where PyTorch's index is out of reach, uv gives up within seconds.
IMPATIENT = {"UV_HTTP_RETRIES": "0", "UV_HTTP_CONNECT_TIMEOUT": "5"}


def check_machine() -> None:
    """Stop with the reason if PyTorch publishes no build for this Python or this machine."""
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        oldest = "{}.{}".format(*OLDEST_PYTHON)
        newest = "{}.{}".format(*NEWEST_PYTHON)
        sys.exit(
            f"simrec needs Python {oldest} to {newest}, and this is {platform.python_version()}. "
            f"Name another, as in `make run PYTHON=python{newest}` or `python{newest} tools/install.py`."
        )
    if platform.system() != "Darwin":
        return
    if platform.machine() != "arm64":
        sys.exit(
            "simrec needs PyTorch, which has no build for Intel Macs. "
            "If this Mac has Apple silicon, use a Python that was built for arm64."
        )
    macos = platform.mac_ver()[0]
    if int(macos.partition(".")[0]) < OLDEST_MACOS:
        sys.exit(f"simrec needs PyTorch, which needs macOS {OLDEST_MACOS} or later, and this is {macos}.")


def succeeds(*command: str, quiet: bool = False) -> bool:
    """Run a command in the project's folder, and return whether it succeeded. `quiet` hides its output."""
    output = subprocess.DEVNULL if quiet else None
    environment = {**IMPATIENT, **os.environ}
    return subprocess.call(command, cwd=ROOT, env=environment, stdout=output, stderr=output) == 0


def announce(step: str) -> None:
    """Print the heading of a step."""
    print(f"\n==> {step}", flush=True)


def wants_cpu_torch() -> bool:
    """Return whether pip would otherwise fetch gigabytes of CUDA that this machine can't use."""
    if platform.system() != "Linux":
        return False  # elsewhere the default build has no CUDA
    has_gpu = shutil.which("nvidia-smi") is not None and succeeds("nvidia-smi", "--list-gpus", quiet=True)
    return not has_gpu


def install_cpu_torch() -> bool:
    """Install the CPU build of PyTorch, without its dependencies, and return whether one was found."""
    constraints = (ROOT / CONSTRAINTS).read_text(encoding="utf-8")
    (torch,) = re.findall(r"^torch==\S+", constraints, re.MULTILINE)
    # Any build that is already installed stays.
    if succeeds(*PIP, "install", "--no-deps", "--no-index", torch, quiet=True):
        return True
    # pip may have been told of a mirror that has it.
    if succeeds(*PIP, "install", "--no-deps", f"{torch}+cpu", quiet=True):
        return True
    # uv knows where PyTorch publishes its builds.
    if not succeeds(*PIP, "install", "--quiet", "uv>=0.14"):
        return False
    uv_install = [PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON]
    found = succeeds(*uv_install, "--torch-backend", "cpu", "--no-deps", torch)
    succeeds(*PIP, "uninstall", "--yes", "uv", quiet=True)
    return found


def install(extras: "list[str]", cuda: bool = False) -> None:
    """Install simrec with these optional parts, and stop with a message if a step fails."""
    check_machine()
    if shutil.which("pip", path=SCRIPTS) is None:
        announce(f"Creating {VENV}")
        if not succeeds(sys.executable, "-m", "venv", str(VENV)):
            sys.exit("The virtual environment could not be created. The reason is above.")
    if not cuda and wants_cpu_torch():
        announce("No NVIDIA GPU found: installing the CPU build of PyTorch, about 200 MB")
        if not install_cpu_torch():
            announce("The CPU build is out of reach. The default one also works, but is several GB")
    package = f".[{','.join(extras)}]" if extras else "."
    announce("Installing simrec and its dependencies")
    if not succeeds(*PIP, "install", "--constraint", CONSTRAINTS, "--editable", package):
        sys.exit("simrec could not be installed. The reason is above.")
    announce(f"Installed. The command is {SCRIPTS / 'simrec'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Create .venv and install simrec in it.")
    parser.add_argument("extras", nargs="*", help="optional parts: cluster, lessons, rl or dev")
    parser.add_argument(
        "--cuda",
        action="store_true",
        help="on Linux, give a new .venv PyTorch for CUDA even if no GPU is found",
    )
    arguments = parser.parse_args()
    install(arguments.extras, cuda=arguments.cuda)
