"""What the host code of programs and libraries is told, and what `check` says of that."""

import json
import os
import pty
import subprocess
import sys

import pytest
from conftest import NVCC, PROGRAMS

RUN = ("anysm", "run", "--")
TRAPPED = 719
CALL = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).run_gate()"
TORCH_SM = "print('torch=%d' % ctypes.CDLL('libtorch_cuda.so').torch_sm(0))"


@pytest.fixture
def program(tmp_path):
    return tmp_path / "program"


def checked(run, file, sm, **variables):
    printed = run("anysm", "check", file, "--arch", str(sm), "--json", **variables)
    return json.loads(printed.out)["results"][0]


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize(
    "sms, other, gpu, told, kernel",
    [
        ("120+PTX", None, 90, 120, 120),
        ("120+PTX", None, 120, 120, 120),
        ("75-virtual", None, 90, 90, 75),
        ("90 120+PTX", None, 90, 90, 90),
        ("100+PTX 120+PTX", None, 90, 100, 100),
        ("75-virtual 120+PTX", None, 90, 90, 75),
        ("100+PTX 120+PTX", "120+PTX", 90, 120, 120),
        ("90a-virtual", None, 120, 90, 90),
    ],
)
def test_a_file_is_told_the_sm_of_its_kernels(
    build, run, program, static, sms, other, gpu, told, kernel
):
    build(program, sms, other, static=static)
    printed = run("anysm", "run", "--report", "--", program, gpus=[gpu])
    printed.has(told=told, kernel=kernel, error=0, shared_kb=227 if gpu == 90 else 99)
    truth = "the truth, " if told == gpu else ""
    assert f"'program' is told {truth}sm_{told}" in printed.said
    result = checked(run, program, gpu)
    assert result["presented"] == (None if told == gpu else f"sm_{told}")
    assert result["refused"] == []


@pytest.mark.parametrize(
    "flags", [[], ["-Wl,-z,now,-z,relro"], ["-Xcompiler=-fno-plt"]], ids=str
)
@pytest.mark.parametrize("door", ["run", "install"])
def test_a_library_is_told_by_every_route_and_pytorch_is_not(
    build, run, tmp_path, flags, door
):
    flags = ["-shared", "-DLIBRARY", "-DTORCH", *flags]
    newer = build(tmp_path / "libnewer.so", "120+PTX", flags=flags)
    native = build(tmp_path / "libnative.so", "90", flags=flags)
    start = "import anysm; anysm.install();" if door == "install" else ""
    python = [*(RUN if door == "run" else []), sys.executable, "-c"]
    run(*python, f"{start}{CALL};{TORCH_SM}", newer).has(told=120, error=0, torch=90)
    both = f"{start}{CALL};ctypes.CDLL(sys.argv[2]).run_gate()"
    assert run(*python, both, newer, native).out.count("told=120") == 1
    run(*python, both, newer, native).has(told=90, kernel=90)


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_a_program_that_links_the_hooks_is_told(build, run, program, linker):
    folder = os.environ["ANYSM_LIBRARY_DIR"]
    hooks = [f"-L{folder}", f"-Wl,-rpath,{folder},--no-as-needed", "-lanysm_hooks"]
    build(program, "120+PTX", flags=[f"-fuse-ld={linker}", *hooks])
    run(program).has(told=120, error=0)


@pytest.mark.parametrize(
    "ptx, gpu, presented", [(75, 90, None), (90, 80, "sm_90"), (90, 61, "sm_90")]
)
def test_the_device_runtime_of_a_link_does_not_count(run, program, ptx, gpu, presented):
    only_ptx = f"-gencode=arch=compute_{ptx},code=compute_{ptx}"
    subprocess.run(
        [NVCC, "-rdc=true", only_ptx, PROGRAMS / "gate.cu", "-o", program], check=True
    )
    result = checked(run, program, gpu)
    assert (result["presented"], result["refused"]) == (presented, [])


def test_each_gpu_has_its_own_answer(build, run, program):
    build(program, "80+PTX")
    run(*RUN, program, gpus=[75, 90]).has(told=80, error=0)
    run(*RUN, program, gpus=[90, 75]).has(told=90, error=0)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("other", ["90", "120", "75-virtual"])
def test_where_they_cannot_agree_a_file_that_asks_gets_a_trap(
    build, run, program, static, other
):
    build(program, "120+PTX", other, static=static)
    printed = run(*RUN, program).has(told=90, error=TRAPPED)
    assert "kernel 'gate::count<int>' cannot run on sm_90" in printed.said
    assert "CMAKE_CUDA_ARCHITECTURES=90" in printed.said
    refused = [kernel["name"] for kernel in checked(run, program, 90)["refused"]]
    assert "gate::count<int>" in refused
    printed = run("anysm", "run", "--present", "none", program).has(told=90, error=0)
    assert "compiled for sm_120" in printed.said

    build(program, "120+PTX", other, flags=["-DSILENT"], static=static)
    assert run(*RUN, program).has(error=0).said == ""


@pytest.mark.parametrize("silent", [True, False])
def test_the_real_static_runtime_does_not_count_as_asking(build, run, program, silent):
    real = ["-L", os.path.join(os.environ["ANYSM_TOOLKIT_DIR"], "cuda-13/lib64")]
    build(program, "120+PTX", "90", flags=real + ["-DSILENT"] * silent, static=True)
    assert (checked(run, program, 90)["refused"] == []) == silent


def test_a_stripped_static_runtime_is_taken_to_be_asked(build, run, program):
    build(program, "120+PTX", "90", flags=["-DSILENT", "-s"], static=True)
    run(*RUN, program).has(error=TRAPPED)


def test_a_file_whose_queries_cannot_be_redirected_gets_a_trap(build, run, tmp_path):
    (tmp_path / "handle.c").write_text("void* __dso_handle;")
    flags = ["-shared", "-DLIBRARY", "-nostartfiles", str(tmp_path / "handle.c")]
    library = build(tmp_path / "libbare.so", "120+PTX", flags=flags)
    run(*RUN, sys.executable, "-c", CALL, library).has(told=90, error=TRAPPED)


def test_present_names_a_file_where_that_is_safe(build, run, program):
    build(program, "75-virtual")
    run("anysm", "run", "--present", "12.0:program", program).has(told=120, kernel=75)
    run(*RUN, program, ANYSM_PRESENT="80:other; sm_100:program").has(told=100)
    assert (
        checked(run, program, 90, ANYSM_PRESENT="100:program")["presented"] == "sm_100"
    )
    build(program, "90 120+PTX")
    run(*RUN, program, ANYSM_PRESENT="120:program").has(told=120, kernel=120)
    printed = run(*RUN, program, ANYSM_PRESENT="80:program").has(told=90, kernel=90)
    assert "it is unsafe to present sm_80 to 'program'" in printed.said


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("120:libtorch_cuda.so", "unsafe"),
        ("80:torch", "unsafe"),
        ("80:/usr/lib/libcublas.so.13", "unsafe"),
        ("80:nvidia-cudnn-cu12", "unsafe"),
        ("120", "an SM and a name"),
        ("program:120", "an SM and a name"),
        ("none;120:program", "both"),
    ],
)
def test_present_refuses_before_the_program_starts(run, rule, cause):
    printed = run("anysm", "run", "--present", rule, "--", "echo", "started=1")
    assert printed.status != 0 and cause in printed.said and not printed


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize(
    "sms, rehearsed, told, shared_kb",
    [
        ("75+PTX 90", 75, 75, 64),
        ("75-virtual", 86, 86, 99),
        ("120+PTX", 61, 120, 48),
        ("75 90+PTX", 75, 90, 64),
    ],
)
def test_a_rehearsal_has_the_older_gpus_limits(
    build, run, program, static, sms, rehearsed, told, shared_kb
):
    build(program, sms, static=static)
    printed = run(*RUN, program, ANYSM_MAX_ARCH=str(rehearsed))
    printed.has(told=told, shared_kb=shared_kb, may_have_80_kb=1, error=0)


def test_a_rehearsal_names_a_file_that_has_no_code_for_it(build, run, program):
    printed = run(*RUN, build(program, "80 90"), ANYSM_MAX_ARCH="sm_75")
    assert "'program' has no code for sm_75" in printed.has(told=90, error=0).said
    assert run(*RUN, program, ANYSM_MAX_ARCH="sm_80").has(told=90).said == ""


def test_anysms_own_library_sees_the_real_gpu(run):
    printed = run(*RUN, "anysm", "doctor", ANYSM_PRESENT="120:anysm")
    assert "sm_90" in printed.out and "sm_120" not in printed.out


def test_a_warmed_cache_serves_a_file_whose_modules_differ(build, run, program):
    build(program, "100+PTX 120+PTX", "120+PTX")
    own = {"ANYSM_CACHE_DIR": "warmed"}
    assert run("anysm", "warm", program, "--arch", "90", **own).status == 0
    run(*RUN, program, ANYSM_CACHE_ONLY="1", **own).has(told=120, kernel=120, error=0)


def test_a_long_build_says_so_on_a_terminal_alone(build, program, tmp_path):
    slow = tmp_path / "toolkit/bin/ptxas"
    slow.parent.mkdir(parents=True)
    real = os.path.join(os.environ["ANYSM_TOOLKIT_DIR"], "cuda-13/bin/ptxas")
    slow.write_text(f'#!/bin/sh\n[ "$1" = --version ] || sleep 4\nexec {real} "$@"\n')
    slow.chmod(0o755)
    settings = {"ANYSM_TOOLKITS": str(tmp_path / "toolkit"), "ANYSM_CACHE_DIR": "none"}
    command = [*RUN, build(program, "120+PTX")]
    terminal, its_end = pty.openpty()
    with subprocess.Popen(command, env=os.environ | settings, stderr=its_end):
        piped = subprocess.run(command, env=os.environ | settings, capture_output=True)
    os.close(its_end)
    assert b"building a module of 'program' for sm_90" in os.read(terminal, 4096)
    assert piped.stderr == b""
