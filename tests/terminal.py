"""A command on a real terminal, where Ctrl+C goes to every process of the foreground group."""

import os
import pty
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress

from workspace import wait_until

# The shell outlives the command, as a user's does. Its end would hang up on whatever the command had left behind.
SHELL = 'exec <"$0" >"$0" 2>&1; trap : INT; "$@"; echo "[status $?]"; trap "" INT; read line'


class Terminal:
    def __init__(self, workspace, *command):
        self.workspace, self.text = workspace, ""
        self.keyboard, self.screen = pty.openpty()
        self.shell = subprocess.Popen(
            ["bash", "-c", SHELL, os.ttyname(self.screen), *map(str, command)],
            cwd=workspace.folder,
            env=workspace.environment,
            start_new_session=True,
            # A suite that runs in the background has Ctrl+C ignored, and would hand that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.workspace.processes():
            with suppress(Exception):
                process.kill()
        self.shell.wait()
        os.close(self.screen)

    def _read(self):
        with suppress(OSError), os.fdopen(self.keyboard, "rb", buffering=0) as shown:
            while chunk := shown.read(4096):
                self.text += chunk.decode(errors="replace")

    @property
    def status(self):
        return int(found[1]) if (found := re.search(r"\[status (\d+)\]", self.text)) else None

    def left_behind(self):
        return [process for process in self.workspace.processes() if process.pid != self.shell.pid]

    def interrupt(self, presses=1):
        """The seconds until the command and all its processes were gone."""
        began = time.monotonic()
        for _ in range(presses):
            os.write(self.keyboard, b"\x03")
            time.sleep(0.1)
        wait_until(lambda: self.status is not None and not self.left_behind(), 20)
        return time.monotonic() - began
