"""Import, exit and fork, each in a process of its own."""

import pytest

START = """
import os, pathlib, sys, threading, time, numpy, sluice
add = sluice.compile(pathlib.Path(sys.argv[1]), os.environ["DEVICE"], entry="add")
"""


def test_import_touches_no_driver(run_python):
    script = """
        import os, re, sys, sluice
        def find_drivers():
            maps = open("/proc/self/maps").read()
            return set(re.findall("lib(cuda|amdhip|vulkan|sluice_mtia)", maps))
        sluice.get_device_module("vulkan"), sluice.cuda, sluice.device_types()
        print(find_drivers(), len(os.listdir("/proc/self/task")), "numpy" in sys.modules)
        print(sluice.mtia.is_available(), sluice.mtia.is_initialized(), find_drivers())
    """
    assert run_python(script) == "set() 1 False\nTrue False {'sluice_mtia'}\n"


def test_settings_win_over_variables(run_python):
    script = """
        import sluice
        print(sluice.get_sync_debug_mode())
        sluice.set_num_threads(3)
        sluice.set_mtia_library("")
        print(sluice.get_num_threads(), sluice.mtia.is_available())
    """
    assert run_python(script, SLUICE_SYNC_DEBUG="error", SLUICE_NUM_THREADS="1") == "2\n3 False\n"


def test_exit_with_work_in_flight(run_python, device):
    script = """
x = sluice.from_dlpack(numpy.ones(1 << 16, "f")).to(add.device, copy=True)
def work():
    with sluice.Stream(add.device) as stream:
        while True:
            stream.call_host(lambda: None)
            add(x, numpy.ones(1 << 16, "f")).numpy()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.02)
for _ in range(100):
    x = add(x, x)
x.copy_(numpy.ones(1 << 16, "f"), non_blocking=True)
sluice.get_device_module(add.device).current_stream().call_host(lambda: None)
capsule = sluice.from_dlpack(numpy.ones(1)).__dlpack__()
print("done")
"""
    assert run_python(START + script, DEVICE=device) == "done\n"


@pytest.mark.parametrize("use", ["add(x, x)", "y.numpy()", "sluice.cpu.synchronize()"])
def test_a_forked_child_gets_an_error(run_python, use):
    script = f"""
x = numpy.ones(4, "f")
y = add(add(x, x), add(x, x))
if os.fork() == 0:
    try:
        {use}
    except sluice.Error as error:
        print(error)
    sys.exit()
assert os.wait()[1] == 0
"""
    output = run_python(START + script, DEVICE="cpu", PYTHONWARNINGS="ignore")
    assert "forked after Sluice was initialised" in output


def test_exit_inside_a_host_function_with_work_behind_it(run_python, device):
    script = """
began = threading.Event()
def spin():
    began.set()
    while True:
        time.sleep(0.001)
x = sluice.from_dlpack(numpy.ones(4, "f")).to(add.device, copy=True)
sluice.get_device_module(add.device).current_stream().call_host(spin)
x = add(x, x)
began.wait()
# The frames of `spin` keep this module's globals alive, but not those of sys.
sys.freed_at_exit = add
del add
"""
    assert run_python(START + script, DEVICE=device) == ""


def test_exit_while_a_daemon_thread_compiles(run_python):
    script = """
began = threading.Event()
def work():
    while True:
        began.set()
        sluice.compile(pathlib.Path(sys.argv[1]), "cpu", entry="negate", cache=False)
threading.Thread(target=work, daemon=True).start()
began.wait()
"""
    assert run_python(START + script, DEVICE="cpu") == ""


def test_forked_workers_run_what_their_parent_compiled(run_python):
    script = """
import multiprocessing
def double(n):
    x = numpy.full(1 << 16, n, "f")
    return int(add(x, x).numpy()[-1])
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(double, range(4)), double(4))
"""
    assert run_python(START + script, DEVICE="cpu", PYTHONWARNINGS="ignore") == "[0, 2, 4, 6] 8\n"
