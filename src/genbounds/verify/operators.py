"""The operators that a stored program may call. Each computes tensors from its arguments alone."""

from collections.abc import Callable
from typing import Any

import torch

from genbounds.core.errors import GenboundsError

_ELEMENTWISE = """
    abs absolute acos acosh add addcdiv addcmul asin asinh atan atan2 atanh bitwise_and bitwise_not
    bitwise_or bitwise_xor __and__ __or__ __xor__ __iand__ __ior__ ceil clamp clamp_max clamp_min
    clip copysign cos cosh div divide eq erf erfc erfinv exp exp2 expm1 floor floor_divide fmax fmin
    fmod frac ge greater gt heaviside hypot isclose isfinite isinf isnan le lerp less log log10
    log1p log2 logaddexp logical_and logical_not logical_or logical_xor logit lt masked_fill maximum
    minimum mul multiply nan_to_num ne neg negative pow reciprocal remainder round rsqrt rsub sgn
    sign sin sinc sinh special_erf special_expit special_logit special_ndtr sqrt square sub subtract
    tan tanh true_divide trunc where xlogy deg2rad digamma float_power lgamma not_equal rad2deg
"""
_ACTIVATIONS = """
    celu elu gelu glu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid log_softmax
    _log_softmax mish prelu relu relu6 rrelu selu sigmoid silu softmax _softmax softplus softshrink
    threshold
"""
_REDUCTIONS = """
    all amax amin aminmax any argmax argmin argsort bucketize cdist cosine_similarity count_nonzero
    cummax cummin cumprod cumsum diff frobenius_norm kthvalue linalg_matrix_norm linalg_norm
    linalg_vector_norm logcumsumexp logsumexp max mean median min nanmean nansum norm
    pairwise_distance prod quantile renorm searchsorted sort std std_mean sum topk trace var
    var_mean
"""
_LAYERS = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d
    adaptive_max_pool2d adaptive_max_pool3d addbmm addmm addmv affine_grid_generator avg_pool1d
    avg_pool2d avg_pool3d baddbmm batch_norm bilinear bmm channel_shuffle col2im conv1d conv2d
    conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution _convolution cross dot
    einsum embedding embedding_bag fake_quantize_per_channel_affine fake_quantize_per_tensor_affine
    grid_sampler group_norm gru gru_cell im2col inner instance_norm kron layer_norm linalg_cholesky
    linalg_cross linalg_householder_product linalg_inv linalg_matmul linalg_matrix_exp linalg_qr
    linalg_solve linalg_vecdot linear lstm lstm_cell matmul matrix_exp max_pool1d
    max_pool1d_with_indices max_pool2d max_pool2d_with_indices max_pool3d max_pool3d_with_indices mm
    mv native_layer_norm _native_multi_head_attention outer pixel_shuffle pixel_unshuffle rms_norm
    rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell scaled_dot_product_attention tensordot
    _transformer_encoder_layer_fwd upsample_bicubic2d upsample_bilinear2d upsample_linear1d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_trilinear3d _weight_norm
    vdot linalg_multi_dot linalg_pinv linalg_solve_triangular max_unpool2d _upsample_bilinear2d_aa
    _upsample_bicubic2d_aa _upsample_nearest_exact2d
"""
_FOURIER = """
    angle complex conj fft_fft fft_fft2 fft_fftn fft_fftshift fft_ifft fft_ifft2 fft_ifftn fft_irfft
    fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn hann_window imag polar real stft
    view_as_complex view_as_real
"""
_SHAPES = """
    alias atleast_1d atleast_2d block_diag broadcast_tensors broadcast_to cat chunk clone concat
    concatenate constant_pad_nd contiguous copy detach diag diag_embed diagonal expand expand_as
    fill flatten flip gather hstack index index_add index_copy index_fill index_put index_select
    lift_fresh_copy masked_scatter meshgrid mH moveaxis movedim mT narrow numpy_T one_hot pad
    permute ravel repeat repeat_interleave reshape reshape_as roll rot90 scatter scatter_add
    scatter_reduce select select_scatter slice slice_scatter split split_with_sizes squeeze stack
    swapaxes swapdims t take take_along_dim tensor_split tile to _to_copy transpose tril triu
    type_as unbind unflatten unfold unsafe_chunk unsqueeze view view_as vstack zero
"""
_CONSTANTS = """
    arange eye full full_like linspace logspace new_full new_ones new_zeros ones ones_like
    scalar_tensor tril_indices triu_indices zeros zeros_like
"""
_NOISE = """
    alpha_dropout bernoulli dropout exponential feature_alpha_dropout feature_dropout multinomial
    normal rand rand_like randint randint_like randn randn_like randperm uniform
"""
_GROUPS = (_ELEMENTWISE, _ACTIVATIONS, _REDUCTIONS, _LAYERS, _FOURIER, _SHAPES, _CONSTANTS, _NOISE)
ARITHMETIC = frozenset(name for group in _GROUPS for name in group.split())
ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}
"""These would show what was in memory."""


def _item(results: Any, position: Any) -> Any:
    if not (isinstance(results, tuple | list) and isinstance(position, int)):
        raise GenboundsError("its program takes an item from something that has none")
    return results[position]


def operator_named(name: str) -> Callable[..., Any]:
    """An in-place form, with its underscore, is allowed where the plain one is."""
    if name == "getitem":
        return _item
    library, _, rest = name.partition(".")
    function, _, overload = rest.partition(".")
    if function in ZEROED:
        function, overload = ZEROED[function], "default"
    is_listed = library == "aten" and {function, function.removesuffix("_")} & ARITHMETIC
    packet = getattr(torch.ops.aten, function, None) if is_listed else None
    if packet is None or overload not in packet.overloads():
        raise GenboundsError(f"its program calls {name}, which is not on the list of arithmetic")
    found: Callable[..., Any] = getattr(packet, overload)
    return found
