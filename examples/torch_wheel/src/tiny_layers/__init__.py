"""Two layers for PyTorch. Tensors are used in place, on the current stream of their device."""

import torch

from . import native

__all__ = ["linear_relu", "lookup"]


def _require(name, tensor, dtype, dimensions, device):
    if not tensor.is_cuda or tensor.device != device:
        raise ValueError(
            f"{name} is on {tensor.device}; all tensors must be on one GPU"
        )
    if (
        tensor.dtype != dtype
        or tensor.dim() != dimensions
        or not tensor.is_contiguous()
    ):
        raise ValueError(
            f"{name} must be a contiguous {dimensions}-D tensor of {dtype}"
        )


def _launch(function, tensors, *sizes):
    with torch.cuda.device(tensors[0].device):
        stream = torch.cuda.current_stream().cuda_stream
        if stream == 0:
            # The default stream names no device, and a new thread has no context until it makes
            # a call to CUDA. This is a cheap one.
            torch.cuda.is_current_stream_capturing()
        function(stream, *(tensor.data_ptr() for tensor in tensors), *sizes)


class _LinearRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias):
        y = x.new_empty(len(x), len(weight))
        _launch(native.linear_relu, (x, weight, bias, y), *x.shape, len(weight))
        ctx.save_for_backward(x, weight, y)
        return y

    @staticmethod
    def backward(ctx, gradient):
        x, weight, y = ctx.saved_tensors
        gradient = gradient * (y > 0)
        return gradient @ weight, gradient.T @ x, gradient.sum(0)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx, table, index):
        ctx.save_for_backward(index)
        ctx.table_shape = table.shape
        return table.index_select(0, index)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, gradient):
        (index,) = ctx.saved_tensors
        sums = gradient.new_zeros(ctx.table_shape)
        # Autograd may hand over a broadcast view; any other gradient is used as it is.
        tensors = (index, gradient.contiguous(), sums)
        _launch(native.scatter_add, tensors, *gradient.shape, len(sums))
        return sums, None


def linear_relu(x, weight, bias):
    """relu(x @ weight.T + bias), in float16. Every size must be a multiple of 16."""
    _require("x", x, torch.float16, 2, x.device)
    _require("weight", weight, torch.float16, 2, x.device)
    _require("bias", bias, torch.float16, 1, x.device)
    if weight.shape != (len(bias), x.shape[1]):
        raise ValueError(
            "weight must have a row for each bias, and as many columns as x"
        )
    if any(size % 16 for size in (*x.shape, len(bias))):
        raise ValueError("every size must be a multiple of 16")
    if x.data_ptr() % 32 or weight.data_ptr() % 32:
        raise ValueError("x and weight must start at a multiple of 32 bytes")
    return _LinearRelu.apply(x, weight, bias)


def lookup(table, index):
    """table[index], as in a hash grid. Its gradient is scattered by a kernel of this package."""
    _require("table", table, torch.float32, 2, table.device)
    _require("index", index, torch.int64, 1, table.device)
    if max(table.shape) >= 2**31:
        raise ValueError("the table must have fewer than 2**31 rows and columns")
    return _Lookup.apply(table, index)
