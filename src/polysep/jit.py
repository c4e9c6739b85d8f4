"""The one thing that polysep requires of Numba's settings."""


class JitDisabledError(RuntimeError):
    """Numba has been told not to compile."""


def require_jit() -> None:
    """The kernels are written in SIMD intrinsics, which the interpreter cannot run."""
    import numba  # here, so that the command can catch the error without loading Numba

    if numba.config.DISABLE_JIT:
        raise JitDisabledError(
            "NUMBA_DISABLE_JIT is not supported, since polysep's kernels run only when compiled: "
            "unset it."
        )
