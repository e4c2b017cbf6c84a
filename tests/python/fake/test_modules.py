import logging
import pickle
import signal
import subprocess
import sys
import venv
from pathlib import Path

import anysm
import pytest
from machine import last_launch

SUMS = "__global__ void k(int* p) { *p = __reduce_add_sync(~0u, *p); }"
ENDLESS = """
template <int A, long B> struct T { static constexpr long v = T<A - 1, 2 * B>::v + T<A - 1, 2 * B + 1>::v; };
template <long B> struct T<0, B> { static constexpr long v = 1; };
__global__ void k(long* x) { *x = T<40, 0>::v; }
"""


def python(script, **more):
    Path("script.py").write_text(script)
    return subprocess.Popen(
        [sys.executable, "script.py"], stdout=subprocess.PIPE, text=True, **more
    )


def printed_by(script):
    with python(script) as process:
        printed = process.stdout.read()
    assert process.returncode == 0
    return printed.split()


def test_defines_headers_variants_and_linking():
    Path("inc").mkdir()
    Path("inc/a.h").write_text("constexpr int kA = 1;")
    Path("twice ü.cu").write_text("__device__ int twice(int x) { return 2 * x; }")
    Path("new.cu").write_text("#error not for this GPU")
    Path("old.cu").write_text("""#include <a.h>
        #include "b.h"
        #if !defined(ON) || defined(OFF) || SIZE != kB
        #error defines
        #endif
        __device__ int twice(int);
        __global__ void k(int* p) { *p = twice(kA); }""")
    module = anysm.load(
        Path("twice ü.cu"),
        defines={"ON": True, "OFF": False, "SIZE": 3},
        include_dirs="inc",
        headers={"b.h": "#define kB 3"},
        variants=[
            {"name": "new", "sms": "90-", "files": "new.cu"},
            {"name": "old", "files": ["old.cu"]},
        ],
    )
    report = module["k"].report()
    assert (report.variant, report.verdict, report.input, report.sm) == (
        "old",
        "fallback",
        "linked",
        86,
    )
    assert [each.type for each in module["k"].parameters] == ["int*"]


def test_errors_have_their_code_and_survive_pickling():
    for action, code in [
        (lambda: anysm.load("absent.cu"), "io"),
        (lambda: anysm.load_source("no code")["k"], "compile"),
        (lambda: anysm.load_source(SUMS)["other"], "not_found"),
        (
            lambda: anysm.load_source(SUMS, settings={"ANYSM_JOBS": "many"}),
            "invalid_argument",
        ),
        (lambda: anysm.check("k.cu", arch="610"), "invalid_argument"),
    ]:
        with pytest.raises(anysm.Error) as raised:
            action()
        copy = pickle.loads(pickle.dumps(raised.value))
        assert copy.code == code and copy.fix and copy.fix in str(copy)


def test_the_log_goes_to_logging_and_settings_are_read_at_each_load(
    caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG, "anysm")
    monkeypatch.setenv("ANYSM_MAX_ARCH", "sm_61")
    assert anysm.load_source(SUMS)["k"].report().rules == "redux"
    assert {"DEBUG", "WARNING"} <= {record.levelname for record in caplog.records}
    assert "is lowered for" in caplog.text


def test_variables():
    module = anysm.load_source(
        "__constant__ int table[2]; __global__ void k(int* p) { *p = table[1]; }"
    )
    table = module.variable("table")
    table.write(b"12345678")
    assert (table.read(), table.size, table.device) == (b"12345678", 8, 0)
    assert module.variable("table", device=1).read() == bytes(8)
    table.write(b"ab")
    table.write(b"z", offset=7)
    for value, offset in [(b"123456789", 0), (b"12", 7), (b"1", -1)]:
        with pytest.raises(anysm.ArgumentError, match="has 8 bytes"):
            table.write(value, offset)
    assert table.read() == b"ab34567z"


def test_preload_and_reload():
    Path("k.cu").write_text('extern "C" __global__ void k(int) {}')
    module = anysm.load("k.cu")
    module.preload()
    module.wait()
    kernel = module["k"]
    assert module.ready() and not module.reload()
    Path("k.cu").write_text('extern "C" __global__ void k(float) {}')
    assert module.reload()
    kernel(1, threads=1)
    assert last_launch().arguments == [b"\0\0\x80\x3f"]


def test_compile_check_and_warm_agree_with_launches(monkeypatch):
    Path("-k.cu").write_text(SUMS + "template <int N> __global__ void t() {}")
    same = {"defines": {"A": 1}, "options": ["--use_fast_math"]}
    assert anysm.compile("-k.cu", arch=61).startswith(b"\x7fELF")
    results = anysm.check("-k.cu", arch="61;86")
    assert [(each.arch, each.verdict, each.kernels) for each in results] == [
        ("sm_61", "lowered", 1),
        ("sm_86", "native", 1),
    ]
    (refused,) = anysm.check("-k.cu", arch=[61], lowering=False)
    assert refused.verdict == "unsupported" and refused.fix and refused.variant is None
    with pytest.raises(anysm.Error):
        anysm.warm("-k.cu", arch=61, lowering=False)
    assert (
        anysm.warm("-k.cu", arch=86, instantiate="t<3>", **same)[0].status == "compiled"
    )
    monkeypatch.setenv("ANYSM_CACHE_ONLY", "1")
    assert anysm.load("-k.cu", **same)["t<3>"].report().origin == "cache"


def test_check_and_warm_take_headers_and_variants(monkeypatch):
    Path("new.cu").write_text('#include "n.h"\n__global__ void k(int* p) { *p = N; }')
    Path("old.cu").write_text("__global__ void k(int* p) { *p = 0; }")
    same = {
        "headers": {"n.h": "#define N (BASE + 1)\n"},
        "defines": {"BASE": 2},
        "include_dirs": ".",
        "variants": [
            {"name": "new", "sms": "80-", "files": "new.cu"},
            {"files": "old.cu"},
        ],
        "specialize_later": False,
    }
    results = anysm.check(arch="75;86", **same)
    assert [each.verdict for each in results] == ["fallback", "native"]
    anysm.warm(arch=86, **same)
    monkeypatch.setenv("ANYSM_CACHE_ONLY", "1")
    assert anysm.load(**same)["k"].report().origin == "cache"


@pytest.mark.parametrize(
    "wrong",
    [
        {"colour": 1},
        {"defines": 3},
        {"variants": [{"file": "k"}]},
        {"driver": "\0"},
        {"env": 3},
    ],
)
def test_check_raises_only_its_own_error(wrong):
    with pytest.raises(anysm.ArgumentError):
        anysm.check("k.cu", arch=86, **wrong)


def test_check_takes_an_environment():
    venv.create("env", with_pip=False)
    assert anysm.check(env="env/bin/python", arch=86) == []


def test_ctrl_c_stops_a_compile_and_other_threads_run_meanwhile():
    Path("endless.cu").write_text(ENDLESS)
    script = """
import anysm, threading
threading.Timer(0.5, lambda: print("meanwhile", flush=True)).start()
try:
    anysm.load("endless.cu")["k"]
except KeyboardInterrupt:
    print(anysm.load_source("__global__ void k() {}")["k"].name)
"""
    with python(
        script, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert process.stdout.readline() == "meanwhile\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "k\n"


def test_the_interpreter_may_end_while_a_daemon_thread_compiles():
    Path("endless.cu").write_text(ENDLESS)
    script = """
import anysm, sys, threading, time
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
sys.modules["slow"] = SlowToGo()
threading.Thread(target=anysm.load("endless.cu").__getitem__, args=["k"], daemon=True).start()
time.sleep(0.5)
print("done")
"""
    assert printed_by(script) == ["done"]


def test_children_of_multiprocessing():
    Path("k.cu").write_text(SUMS)
    script = """
import anysm, multiprocessing
module = anysm.load("k.cu")
def work(_):
    try:
        return module["k"].report().verdict
    except anysm.Error as error:
        return error.code
def in_child(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.map(work, [0]))
if __name__ == "__main__":
    anysm.compile("k.cu", arch=80)
    in_child("fork")
    work(0)
    in_child("spawn")
    in_child("fork")
"""
    assert printed_by(script) == ["native", "native", "forked"]


def test_install_works_before_the_driver_is_loaded_and_says_so_after():
    script = """
import anysm, ctypes, sys
anysm.install()
anysm.install()
print(hasattr(ctypes.CDLL("libcuda.so.1"), "anysm_hooks_use_driver"))
print(anysm.load_source("__global__ void k() {}")["k"].name)
"""
    assert printed_by(script) == ["True", "k"]
    with pytest.raises(anysm.Error, match="too late"):
        anysm.install()


def test_importing_brings_in_nothing_else():
    script = "import sys; before = set(sys.modules); import anysm; print(*sorted(set(sys.modules) - before))"
    assert printed_by(script) == ["anysm", "anysm._native"]


def test_the_command_does_not_pass_on_pythons_signals():
    command = [sys.executable, "-m", "anysm", "run", "sh", "-c", "kill -PIPE $$"]
    assert subprocess.run(command, check=False).returncode == -signal.SIGPIPE
