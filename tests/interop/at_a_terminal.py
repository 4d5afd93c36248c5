"""The command line, on a pseudo-terminal."""

import contextlib
import os
import pathlib
import pty
import subprocess
import unittest


def converse(arguments, *keys):
    """The exit code, standard output, and all that the terminal showed."""
    ours, theirs = pty.openpty()
    command = [pathlib.Path(os.environ["BUILT"], "outside"), "call", *arguments]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True) as process:
        os.close(theirs)
        os.write(ours, "".join(keys).encode())
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        return process.wait(), process.stdout.read(), shown.decode()


class Terminal(unittest.TestCase):
    def test_only_a_yes_confirms(self):
        for client in [[], ["--as", "cursor"]]:
            for keys, outcome, words in [("y\n", (0, "2\n"), "Sure?"), ("\n", (1, ""), "declined"), ("\x04", (1, ""), "dismissed")]:
                *ended, shown = converse(["confirm", "text=hi", *client], keys)
                self.assertEqual((tuple(ended), words in shown), (outcome, True), shown)

    def test_a_form_is_asked_until_it_fits(self):
        *ended, shown = converse(["paint"], "Blue\n", "\n", "0\n", "2\n")
        self.assertEqual(ended, [0, "Red Some(2)\n"], shown)
        self.assertEqual((shown.count("default Red"), shown.count("optional")), (2, 2), shown)

    def test_progress_is_drawn_and_wiped(self):
        self.assertEqual(converse(["slow"]), (0, "done\n", f"[{' ' * 20}]   0% \r\x1b[2K"))
