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
