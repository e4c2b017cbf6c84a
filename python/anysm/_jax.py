"""Calls a kernel from JAX, through the callback that JAX builds on its foreign function interface."""

from typing import Any

from . import Kernel, _bad_argument
from ._templates import CPP_TYPES, type_of, whole_name


def jax_call(kernel: Kernel, *arguments: Any, **launch: Any) -> Any:
    """Launches a kernel as an operation of JAX's, also under jax.jit, and returns what it writes.

    y = anysm.jax_call(ops["square"], jax.ShapeDtypeStruct(x.shape, x.dtype), x, n, threads=n)

    A ShapeDtypeStruct stands for a new array, which the kernel must fill. An array that is given
    for a pointer that is not to const is updated in a copy. Several results come as a tuple, in
    the order of the parameters. Numbers and the launch's keywords are fixed when it is traced.
    """
    import jax  # type: ignore[import-not-found, unused-ignore]
    from jax.experimental.buffer_callback import buffer_callback  # type: ignore[import-not-found, unused-ignore]

    new = [
        at
        for at, each in enumerate(arguments)
        if isinstance(each, jax.ShapeDtypeStruct)
    ]
    given = [at for at, each in enumerate(arguments) if isinstance(each, jax.Array)]
    native = kernel.module._native
    if native.lacks_template_arguments(kernel.name):
        types = [
            (CPP_TYPES.get(str(each.dtype), "void") + "*", False)
            if at in new + given
            else type_of(each)
            for at, each in enumerate(arguments)
        ]
        kernel = native.kernel(whole_name(native, kernel.name, types))
    parameters = kernel.parameters
    if len(parameters) != len(arguments):
        raise _bad_argument(
            f"'{kernel.name}' takes {len(parameters)} arguments, and was given {len(arguments)}",
            "give one for each parameter",
        )
    for at in given:
        if not parameters[at].type.endswith("*"):
            raise _bad_argument(
                f"parameter {at + 1} of '{kernel.name}' is not known to be a pointer, and was given an array of JAX's",
                "give a plain number, as with static_argnums; or ship source, which tells the types",
            )
    written = sorted(new + [at for at in given if parameters[at].is_written])
    if not written:
        raise _bad_argument(
            f"'{kernel.name}' writes none of its arguments",
            "give a jax.ShapeDtypeStruct for each output",
        )
    fixed = [None if at in new + given else each for at, each in enumerate(arguments)]

    def run(context: Any, outputs: Any, *inputs: Any) -> None:
        buffers = {**dict(zip(given, inputs)), **dict(zip(written, outputs))}
        kernel(
            *(buffers.get(at, each) for at, each in enumerate(fixed)),
            stream=context.stream,
            **launch,
        )

    results = buffer_callback(
        run,
        tuple(
            jax.ShapeDtypeStruct(arguments[at].shape, arguments[at].dtype)
            for at in written
        ),
        input_output_aliases={
            given.index(at): written.index(at) for at in given if at in written
        },
        vmap_method="sequential",
    )(*(arguments[at] for at in given))
    return results[0] if len(results) == 1 else tuple(results)
