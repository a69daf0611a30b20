"""Builds the native ops, and copies the shipped model into the package."""

import copy
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CCompilerError, ExecError, PlatformError

OPS = Path("custom_ops")
# Fused multiply-adds would round differently from the portable forms. The last three flags, one of
# which undoes Python's own -fwrapv, let loops vectorise.
CXX_FLAGS = ["-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", "-fno-wrapv"]
# Machine code for each major architecture that this nvcc knows, and PTX for later ones.
NVCC_FLAGS = ["-std=c++17", "-O3", "--fmad=false", "-arch=all-major", "--threads=0"]


class BuildOps(build_ext):
    """Notes beside the library which TensorFlow it was built for, and why any part was not."""

    def get_ext_filename(self, fullname: str) -> str:
        # TensorFlow loads the library, not Python, so it carries no interpreter tag.
        return f"{Path(*fullname.split('.'))}.so"

    def build_extension(self, extension: Extension) -> None:
        import tensorflow as tf

        extension.extra_compile_args += tf.sysconfig.get_compile_flags()
        extension.extra_link_args += tf.sysconfig.get_link_flags()
        self.force = True  # an earlier build may have been for another TensorFlow
        self.record = {"tensorflow": tf.__version__}
        try:
            return super().build_extension(self.with_cuda(extension))
        except (CCompilerError, ExecError, PlatformError) as error:
            self.record["cuda_error"] = str(error)
        try:
            return super().build_extension(extension)
        except (CCompilerError, ExecError, PlatformError) as error:
            self.record["error"] = str(error)
            raise

    def with_cuda(self, extension: Extension) -> Extension:
        """Compiles the GPU kernels, and returns a copy of `extension` that links them in."""
        nvcc = os.environ.get("NVCC", "nvcc")
        if not shutil.which(nvcc):
            raise PlatformError(f"{nvcc} was not found")
        kernels = Path(self.build_temp, "gpu.o")
        kernels.parent.mkdir(parents=True, exist_ok=True)
        command = [nvcc, *NVCC_FLAGS, "-Xcompiler=-fPIC,-fvisibility=hidden"]
        command += ["-c", str(OPS / "gpu.cu"), "-o", str(kernels)]
        self.spawn(command)
        plan = subprocess.run([*command, "--dryrun"], capture_output=True, text=True).stderr

        extension = copy.deepcopy(extension)
        extension.define_macros.append(("TFCRPN_CUDA", None))
        extension.extra_objects.append(str(kernels))
        extension.library_dirs += re.findall(r'"-L([^"]+)"', plan)
        # A hidden, static runtime needs nothing installed and cannot clash with TensorFlow's own.
        extension.libraries += ["cudart_static", "dl", "pthread", "rt"]
        extension.extra_link_args.append("-Wl,--exclude-libs,ALL")
        return extension

    def run(self) -> None:
        super().run()
        record = Path(self.get_ext_fullpath(self.extensions[0].name)).with_name("build.json")
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(self.record))


class BuildWithModels(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            model = Path("saved_models/words")
            shutil.copytree(model, Path(self.build_lib, "tfcrpn", model), dirs_exist_ok=True)


setup(
    ext_modules=[
        Extension(
            "tfcrpn.ops.libtfcrpn_ops",
            sources=sorted(map(str, OPS.glob("*.cc"))),
            depends=sorted(map(str, OPS.glob("*.h"))),
            extra_compile_args=[*CXX_FLAGS, "-g0", "-DNDEBUG", "-w"],
            optional=True,
        )
    ],
    cmdclass={"build_ext": BuildOps, "build_py": BuildWithModels},
)
