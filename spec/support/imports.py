"""Exits with 0 if an environment's GPU packages load. It goes as far as can be gone without a GPU."""

import ctypes
import glob
import os
import sys
import sysconfig
import tempfile
import warnings

SITE = sysconfig.get_paths()["purelib"]


def is_installed(name):
    return bool(glob.glob(f"{SITE}/{name}-*.dist-info"))


def compile_nothing(library):
    """PyTorch and CuPy make kernels with NVRTC, which opens its builtins only then."""
    nvrtc, program = ctypes.CDLL(library), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"", None, 0, None, None)
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0, "NVRTC cannot compile"


def torch():
    import torch

    assert torch.version.cuda
    for library in glob.glob(f"{SITE}/nvidia/*/lib/libnvrtc.so.{torch.version.cuda.split('.')[0]}"):
        for builtins in glob.glob(os.path.dirname(library) + "/libnvrtc-builtins.so.*"):
            ctypes.CDLL(builtins)
        compile_nothing(library)
    if is_installed("torchvision"):
        import torchvision

        torchvision.ops.nms(torch.zeros(1, 4), torch.zeros(1), 0.5)
    if is_installed("torchaudio"):
        import torchaudio  # noqa: F401
    if is_installed("xformers"):
        from xformers import _cpp_lib

        assert _cpp_lib._cpp_library_load_exception is None, _cpp_lib._cpp_library_load_exception
    if is_installed("bitsandbytes"):
        ctypes.CDLL(f"{SITE}/bitsandbytes/libbitsandbytes_cuda{torch.version.cuda.replace('.', '')}.so")


def jax():
    warnings.filterwarnings("error", ".*not compatible with the installed jaxlib.*")
    import jax  # noqa: F401
    from jax_plugins import xla_cuda12 as plugin

    try:
        plugin.initialize()
    except RuntimeError as error:
        assert "cuInit" in str(error), error
    ctypes.CDLL(str(plugin._get_library_path()))
    versions = plugin.cuda_versions
    for name in "cuda_runtime cufft cupti cublas cusparse".split():  # it checks these once it has met a GPU
        getattr(versions, name + "_get_version")()
    versions.cudnn_get_version()


def cupy():
    import cupy

    try:
        cupy.cuda.nvrtc.getVersion()
    except cupy.cuda.runtime.CUDARuntimeError:  # its build for CUDA 11 asks the driver first
        ctypes.CDLL("libnvrtc.so.11.2")
    else:
        compile_nothing("libnvrtc.so.12")


def onnxruntime():
    import onnxruntime
    from onnxruntime.datasets import get_example

    assert "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    onnxruntime.preload_dlls()
    with tempfile.TemporaryFile() as log:
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        onnxruntime.InferenceSession(get_example("mul_1.onnx"), providers=["CUDAExecutionProvider"])
        os.dup2(saved, 2)
        log.seek(0)
        said = log.read().decode(errors="replace")
    assert "Failed to load" not in said, said.replace("\n", " ")[-300:]
    ctypes.CDLL("libcudnn.so.9").cudnnGetVersion()  # as with a GPU, cuDNN now opens its core


def tensorflow():
    import tensorflow  # noqa: F401

    # It opens these only once it has met a GPU.
    for name in "cudart.so.12 cublas.so.12 cufft.so.11 cusparse.so.12 cusolver.so.11 cudnn.so.9".split():
        library = ctypes.CDLL((glob.glob(f"{SITE}/nvidia/*/lib/lib{name}") or ["lib" + name])[0])
    library.cudnnGetVersion()  # as with a GPU, cuDNN now opens its core


globals()[sys.argv[1].split("-")[1]]()
for name in "torch torchvision torchaudio jax cupy onnxruntime tensorflow".split():
    # Without its __init__.py a package still imports, and holds nothing.
    assert name not in sys.modules or sys.modules[name].__file__, name + " is only an empty folder"
sys.stdout.flush()
os._exit(0)
