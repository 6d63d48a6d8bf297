"""A throwaway project with its own home, for tests that drive the real binary with real clients."""

import json
import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUGS = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/bugs"
NODE_TOOLS = REPOSITORY / "tests/clients/node_modules/.bin"


def pytest_sessionstart():
    if has_route():
        pytest.exit("these tests need a network namespace of their own: use tests/clients/run", 2)


def has_route():
    return len(Path("/proc/net/route").read_text().splitlines()) > 1


class Project:
    def __init__(self, scratch):
        self.scratch, self.root, self.home = scratch, scratch / "project", scratch / "home"
        self.state = scratch / "state"
        for folder in (self.root, self.home, self.state, scratch / "tmp"):
            folder.mkdir()
        # Nothing of this machine's environment but the system's programs.
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(scratch / "tmp"),
            "BUGS_HOME": str(self.state),
        }

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(content)

    def run(self, *command, status=0, stdin="", timeout=300):
        """Runs a program in the project. With `status` None, any exit status will do."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert status in (None, done.returncode), f"{command}: {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def bugs(self, *arguments, **options):
        return self.run(BUGS, *arguments, **options)

    def call(self, tool, **arguments):
        return json.loads(self.bugs("call", tool, "-", stdin=json.dumps(arguments)).stdout)

    def git(self, *arguments):
        identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.org"]
        return self.run("git", *identity, *arguments).stdout.strip()

    def commit(self, message):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())
