"""Builds the native ops, and copies the shipped models into the package."""

import json
import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CCompilerError, ExecError, PlatformError

OPS = Path("custom_ops")
# Fused multiply-adds would round differently from the portable forms. Traps bar vectorising.
CXX_FLAGS = ["-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]


class BuildOps(build_ext):
    """Notes beside the library which TensorFlow it was built for, or why it was not built."""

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
            super().build_extension(extension)
        except (CCompilerError, ExecError, PlatformError) as error:
            self.record["error"] = str(error)
            raise

    def run(self) -> None:
        super().run()
        record = Path(self.get_ext_fullpath(self.extensions[0].name)).with_name("build.json")
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(self.record))


class BuildWithModels(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for name in ("words", "lines"):
                model = Path("saved_models", name)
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
