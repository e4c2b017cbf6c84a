import os
from pathlib import Path


def test_triton_compiles_for_sm_80_and_what_is_too_large_spills(run):
    printed = run(
        "compile_product.py",
        "--launch",
        "--worker",
        sm=61,
        TRITON_DISABLE_LINE_INFO="1",
    )
    assert "triton=80 has_triton=True\nscript=61\nname=Fake as sm_80.\n" in printed
    assert "mma=True small=0\ntuned=inf large=0\n" in printed
    assert "worker=1" in printed
    assert printed.count("kept in global memory") == 1


def test_install_reaches_triton_and_the_workers(run):
    printed = run("compile_product.py", "--install", "--worker", sm=75, start=())
    assert "triton=80" in printed and "script=75" in printed and "worker=1" in printed


def test_the_truth_is_shown_on_request(run):
    printed = run("compile_product.py", sm=61, ANYSM_PRESENT="none")
    assert "triton=61 has_triton=False\nscript=61\nname=Fake.\n" in printed


def test_a_gpu_that_triton_does_not_know_gets_the_nearest_sm(run):
    gpu, shown = {"old": (121, 120), "new": (130, 89)}[run.release]
    assert f"triton={shown} " in run("compile_product.py", sm=gpu)


def test_an_extension_is_built_for_an_sm_that_its_code_and_nvcc_take(run):
    assert "try compute_75; try compute_80; built" in run("build_extension.py", sm=61)
    assert "compute_75" not in run("build_extension.py", sm=61)
    chosen = run("build_extension.py", sm=61, TORCH_CUDA_ARCH_LIST="7.5")
    assert "try sm_75; failed" in chosen


def test_a_triton_that_is_not_as_expected_is_left_alone(run, tmp_path):
    (tmp_path / "triton").mkdir(exist_ok=True)
    (tmp_path / "triton/__init__.py").write_text(
        "__version__ = '9.0'\nimport torch\n"
        "print('told=%d%d' % torch.cuda.get_device_capability())\n"
    )
    (tmp_path / "use.py").write_text("import fake_gpu, triton")
    folders = [tmp_path, Path(__file__).parent, os.environ["PYTHONPATH"]]
    printed = run(tmp_path / "use.py", sm=61, PYTHONPATH=":".join(map(str, folders)))
    assert "told=61" in printed and "is not as anysm expects" in printed
