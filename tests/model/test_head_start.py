import os
import subprocess
import sys

from lineament.model import head_start

SIGNATURES = """
import gc, numba, lineament
from clips import scene
from lineament.model.head_start import small_calls

def signatures():
    kernels = [item for item in gc.get_objects() if type(item) is numba.core.registry.CPUDispatcher]
    return {(kernel.py_func, own) for kernel in kernels for own in kernel.signatures}

lineament.detect(scene((20, 30)))[0].pose
needed = signatures()
for call in small_calls():
    call()
print(len(needed) > 10, signatures() - needed)
"""


def test_the_helpers_compile_only_what_a_detection_needs(request):
    output = subprocess.check_output(
        [sys.executable, "-c", SIGNATURES], cwd=request.path.parents[1], text=True
    )
    assert output.strip() == "True set()"


def test_helpers_share_the_calls_and_run_to_their_end(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    monkeypatch.setitem(os.environ, "LINEAMENT_THREADS", "3")
    head_start.start_helpers()
    assert [(helper.args[-2:], helper.wait(120)) for helper in started] == [(["0", "2"], 0), (["1", "2"], 0)]


def test_a_frozen_program_is_not_started_again(monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a))
    monkeypatch.setitem(os.environ, "LINEAMENT_THREADS", "3")
    monkeypatch.setattr(sys, "executable", "/opt/booth/booth")
    head_start.start_helpers()
    assert not started
