"""Packs each module's source and baseline PTX into one file of the package."""

import anysm
from setuptools import setup
from setuptools.command.build_py import build_py

LINEAR = [
    {"name": "tensor_cores", "sms": "70-", "files": "kernels/linear_tensor_cores.cu"},
    {"name": "portable", "files": "kernels/linear_portable.cu"},
]


class BuildKernels(build_py):
    def run(self) -> None:
        super().run()
        folder = f"{self.build_lib}/tiny_layers"
        anysm.embed(name="linear", variants=LINEAR, output=f"{folder}/linear.anysm")
        anysm.embed(
            "kernels/scatter.cu", name="scatter", output=f"{folder}/scatter.anysm"
        )


setup(cmdclass={"build_py": BuildKernels})
