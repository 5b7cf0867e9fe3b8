import subprocess
import sys
import warnings

import pytest

from mmkit.cli.commands import measure

INTERRUPTED = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, sys.argv = sys.argv[1], ["mm", "measure", "bytes"]
sys.addaudithook(lambda event, args: event == "import" and args[0] == module and signal.raise_signal(signal.SIGINT))
from mmkit.cli.main import main
main()
"""


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_during_start_up_gives_a_sentence_and_no_traceback(module):
    ran = subprocess.run([sys.executable, "-c", INTERRUPTED, module], capture_output=True, check=False)
    assert (ran.returncode, ran.stderr.startswith(b"Error: Interrupted."), ran.stderr.count(b"\n")) == (
        130,
        True,
        1,
    )


def test_ctrl_c_during_the_work_gives_the_same_sentence(mm, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(measure, "measure", interrupted)
    ran = mm("measure", "bytes")
    assert (ran.status, ran.err.strip().startswith("Error: Interrupted.")) == (130, True)


@pytest.mark.filterwarnings("always")
def test_a_python_warning_is_one_plain_line(mm, monkeypatch):
    load = measure.load_tokenizer
    monkeypatch.setattr(
        measure, "load_tokenizer", lambda ref, **_: warnings.warn("Careful.", stacklevel=1) or load(ref)
    )
    assert mm("measure", "bytes").err == "Warning: Careful.\n"
