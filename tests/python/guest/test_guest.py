"""anysm leaves no trace in programs: not in their output, their children or their files."""

import ctypes
import glob
import os
import platform
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ["ANYSM_TEST_BUILD"])
TOOL = str(BUILD / "bin" / "anysm")
FAKE_DRIVER = str(BUILD / "lib" / "fake_driver")
PTX = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"
SLOW = """
template <int N> __device__ __forceinline__ float r(float x) {
  if constexpr (N == 0) return sinf(x); else return r<N - 1>(x * 1.5f) + r<N - 1>(x + N);
}
__global__ void k(float* o) { o[0] = r<6>(o[1]); }
"""


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("ANYSM_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LD_LIBRARY_PATH", FAKE_DRIVER)
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # orphans become this process's children


def observe(command, **variables):
    """What a command prints, its status, how many processes outlive it, and the files it leaves."""
    before = set(glob.glob("**", recursive=True))
    ran = subprocess.run(
        command,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    orphans = 0
    try:
        while os.wait():
            orphans += 1
    except ChildProcessError:
        left = set(glob.glob("**", recursive=True)) - before
    files = {name for name in left if not name.startswith("cache")}
    return ran.stdout, ran.stderr, ran.returncode, orphans, files


def python(script, *arguments, **variables):
    return observe(
        [sys.executable, "-c", textwrap.dedent(script), *arguments], **variables
    )


def printed(text):
    return text, "", 0, 0, set()


def build_c(text, *flags):
    subprocess.run(
        ["cc", "-xc", "-", "-xnone", "-o", "program", *flags],
        input=text,
        text=True,
        check=True,
    )
    return ["./program"]


def installed(name):
    return shutil.which(name) or pytest.skip(f"there is no {name}")


def java():
    Path("A.java").write_text(
        "public class A { public static void main(String[] a) throws Exception {"
        ' System.out.println(new ProcessBuilder("false").start().waitFor()); } }'
    )
    return [installed("java"), "-XX:-UsePerfData", "A.java"]


def rust():
    text = 'fn main() { std::thread::spawn(|| println!("hi")).join().unwrap(); }'
    Path("a.rs").write_text(text)
    return ["sh", "-c", f"'{installed('rustc')}' a.rs && ./a && rm a"]


def program_of_32_bits():
    if platform.machine() != "x86_64" or not os.path.exists("/lib/ld-linux.so.2"):
        pytest.skip("there is no loader of 32 bits")
    text = 'void _start(void) { __asm__("int $0x80" :: "a"(1), "b"(5)); }'
    command = build_c(text, "-m32", "-nostdlib", "-fPIE", "-pie")
    try:
        subprocess.run(command, check=False)
    except OSError:
        pytest.skip("the system runs no programs of 32 bits")
    return ["sh", "-c", "env -u LD_PRELOAD ./program"]


PROGRAMS = {
    "shell": lambda: [
        "sh",
        "-c",
        "ls / | sort | head -3; (sleep 0.01 &  wait); echo $0 >&2; exit 3",
    ],
    "python": lambda: [
        sys.executable,
        "-Bc",
        "import os, ssl, subprocess, sys, threading; threading.stack_size(1 << 17);"
        "threading.Thread(target=subprocess.run, args=[['echo', os.getenv('GLIBC_TUNABLES', '-')]]).start()",
    ],
    "java": java,
    "node": lambda: [
        installed("node"),
        "-p",
        "require('child_process').execSync('echo 1') + ''",
    ],
    "rust": rust,
    "static": lambda: build_c(
        '#include <stdio.h>\nint main() { puts("hi"); return 4; }', "-static"
    ),
    "32 bits": program_of_32_bits,
}


@pytest.mark.parametrize("allocator", ["usual", "jemalloc"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_an_ordinary_program_is_the_same_under_anysm_run(program, allocator):
    variables = {}
    if allocator == "jemalloc":
        found = glob.glob(f"/usr/lib/{platform.machine()}*/libjemalloc.so.2")
        variables["LD_PRELOAD"] = (
            found[0] if found else pytest.skip("there is no jemalloc")
        )
    command = PROGRAMS[program]()
    alone = observe(command, **variables)
    assert alone[0] or alone[2] == 5, alone
    assert observe([TOOL, "run", *command], **variables) == alone


def test_a_programs_wait_and_its_handler_meet_only_its_own_children():
    Path("k.ptx").write_text(PTX)
    command = build_c(
        r"""
        #include <signal.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int cuInit(int), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*),
            cuModuleLoad(void**, const char*), cuModuleGetFunction(void**, void*, const char*);
        volatile int signals;
        void count(int number) { ++signals; }
        int main(void) {
          void *context, *module, *kernel;
          signal(SIGCHLD, count);
          if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
              cuModuleLoad(&module, "k.ptx") || cuModuleGetFunction(&kernel, module, "k")) return 2;
          if (!fork()) _exit(0);
          int children = 0;
          while (wait(0) > 0) ++children;
          printf("%d %d", children, signals);
        }""",
        f"-L{FAKE_DRIVER}",
        "-lcuda",
    )
    assert observe([TOOL, "run", *command]) == printed("1 1")
    assert glob.glob("cache/*/*.anysm-entry")


def test_a_host_that_exits_leaves_no_process_and_no_temporary_file():
    Path("k.ptx").write_text(PTX)
    Path("v.ptx").write_text(PTX.replace(".entry k() { ret; }", ".global .u32 v;"))
    Path("slow.cu").write_text(SLOW)
    script = """
        import anysm
        anysm.load("k.ptx")["k"]
        anysm.load("v.ptx").variable("v")
        anysm.load_source("#include <cub/block/block_reduce.cuh>\\n__global__ void k() {}")["k"]
        module = anysm.load("slow.cu")
        module.preload()
    """
    assert python(script) == printed("")
    assert len(glob.glob("cache/anysm-headers/*")) == 1


def test_a_host_ends_a_writer_of_headers_that_does_not_finish():
    script = """
        import anysm, glob, os, signal, threading
        source = "#include <cub/block/block_reduce.cuh>\\n__global__ void k() {}"
        compiling = threading.Thread(target=lambda: anysm.compile_source(source, arch=86))
        compiling.start()
        def descendants(number):
            for path in glob.glob(f"/proc/{number}/task/*/children"):
                for child in open(path).read().split():
                    yield int(child)
                    yield from descendants(child)
        writers = []
        while compiling.is_alive() and not writers:
            try:
                writers = [
                    one for one in descendants(os.getpid())
                    if open(f"/proc/{one}/comm").read() == "anysm-headers\\n"
                ]
            except OSError:
                pass
        os.kill(writers[0], signal.SIGSTOP)
    """
    assert python(script) == printed("")


@pytest.mark.parametrize("how", ["compile", "wait"])
def test_a_child_that_is_forked_during_a_compile_does_not_hang(how):
    Path("k.cu").write_text(SLOW)
    script = """
        import anysm, glob, os, signal, sys, threading, time, warnings
        warnings.simplefilter("ignore")
        if sys.argv[1] == "compile":
            work = lambda: anysm.compile("k.cu", arch=86)[:4]
            threading.Thread(target=work).start()
        else:
            module = anysm.load("k.cu")
            module.preload()
            work = module.wait
        while not glob.glob("cache/*/*.anysm-lock"):
            time.sleep(0.001)
        if not os.fork():
            signal.alarm(100)
            try:
                print(work())
            except anysm.Error as error:
                print(error.code)
            sys.exit()
        os.wait()
    """
    assert python(script, how) == printed(
        {"compile": "b'\\x7fELF'\n", "wait": "forked\n"}[how]
    )


def test_many_settings_share_their_processes():
    Path("k.cu").write_text("__global__ void k() {}")
    script = """
        import anysm, os
        counts = set()
        for n in range(12):
            anysm.compile("k.cu", arch=86, settings={"ANYSM_CACHE_DIR": f"cache/{n}"})
            counts.add(len(os.listdir("/proc/self/fd")))
        print(len(counts))
    """
    assert python(script) == printed("1\n")


def test_settings_may_be_none_bytes_or_paths():
    Path("k.ptx").write_text(PTX)
    script = """
        import anysm, os, pathlib
        for folder in None, b"cache/bytes", pathlib.Path("cache/path"):
            settings = {"ANYSM_CACHE_DIR": folder, "ANYSM_CACHE_ONLY": False}
            anysm.compile("k.ptx", arch=86, settings=settings)
            print(anysm.check("k.ptx", arch=86, settings=settings)[0].cached)
        print(os.path.isdir("cache/bytes"), os.path.isdir("cache/path"))
    """
    assert python(script) == printed("True\nTrue\nTrue\nTrue True\n")


def test_a_compiler_is_found_once_it_is_installed():
    Path("k.ptx").write_text(PTX)
    os.makedirs("cache/later/bin")
    script = """
        import anysm, os, sys
        try:
            anysm.compile("k.ptx", arch=86)
        except anysm.Error as error:
            print(error.code)
        os.symlink(sys.argv[1], "cache/later/bin/ptxas")
        print(anysm.compile("k.ptx", arch=86)[1:4])
    """
    ptxas = os.environ["ANYSM_TOOLKITS"].split(":")[0] + "/bin/ptxas"
    later = os.path.abspath("cache/later")
    assert python(script, ptxas, ANYSM_TOOLKITS=later) == printed(
        "no_compiler\nb'ELF'\n"
    )


def test_a_header_that_is_being_written_does_not_outlast_a_clear():
    Path("k.cu").write_text(
        "#include <cub/block/block_reduce.cuh>\n__global__ void k() {}"
    )
    host = subprocess.Popen([TOOL, "compile", "k.cu", "--arch=86", "-o", "k.cubin"])
    locks = Path("cache").glob
    while not any(
        b"anysm-header" in lock.read_bytes() for lock in locks("anysm-work/*lock")
    ):
        assert host.poll() is None
        time.sleep(0.01)
    host.kill()
    host.wait()
    observe([TOOL, "cache", "clear"])  # which then waits for the writer, an orphan
    assert not glob.glob("cache/anysm-headers/*") + glob.glob("cache/anysm-work/*draft")
