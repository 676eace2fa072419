"""These are the inner loops of the compiled CPU trainers.

They share one file because numba's cache notices a change only in the file of the caller.
"""

import math
from typing import Any

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.compiling import compiled
from genbounds.training.fast.vectors import (
    LANES,
    add_product,
    load,
    rectified,
    spread,
    store,
    where_positive,
    zeros,
)

SIGMOID_CE, SQUARED, SOFTMAX_CE, LOGISTIC = range(4)
LOSS_CODES = {
    "sigmoid_ce": SIGMOID_CE,
    "squared": SQUARED,
    "softmax_ce": SOFTMAX_CE,
    "logistic": LOGISTIC,
}
ZERO = np.float32(0)
LINE = 16  # A cache line holds this many float32 values.
BLOCK = 3  # The steps and pre-activations of this many examples fit 16 vector registers.
NEGLIGIBLE = 1e-20  # A smaller step changes no weight, and would produce slow denormal numbers.


@compiled
def logit_step(logits: Array, label: int, loss: int, rate: float) -> None:
    """Replace one example's logits by −rate × the gradient of its loss."""
    count = len(logits)
    top, total = float(logits.max()), 0.0
    if loss == SOFTMAX_CE:
        for k in range(count):
            total += math.exp(logits[k] - top)
    for k in range(count):
        logit, target = np.float64(logits[k]), 1.0 if k == label else 0.0
        if loss == SIGMOID_CE:
            gradient = (1 / (1 + math.exp(-logit)) - target) / count
        elif loss == SQUARED:
            gradient = 2 * (logit - target) / count
        elif loss == SOFTMAX_CE:
            gradient = math.exp(logit - top) / total - target
        else:
            gradient = (1 / (1 + math.exp(-logit)) - label) / math.log(2)
        logits[k] = 0.0 if abs(gradient) < NEGLIGIBLE else -rate * gradient


@compiled
def logit_steps(logits: Array, labels: Array, loss: int, rate: float) -> None:
    for row in range(len(labels)):
        logit_step(logits[row], labels[row], loss, rate)


@compiled
def momentum_step(lr: Any, momentum: Any, weights: Array, velocity: Array, gradient: Array) -> None:
    for j in range(len(weights)):
        moved = momentum * velocity[j] + gradient[j]
        moved = ZERO if abs(moved) < np.float32(NEGLIGIBLE) else moved
        velocity[j] = moved
        weights[j] -= lr * moved


@compiled
def aligned_zeros(size: int) -> Array:
    """Return zeros that start on a cache line, so that no vector load or store straddles two."""
    spare = np.zeros(size + LINE, np.float32)
    skip = (LINE - np.int64(spare.ctypes.data) // 4 % LINE) % LINE
    return spare[skip : skip + size]


@compiled
def add_scaled(target: Array, scale: Any, source: Array) -> None:
    for j in range(len(target)):
        target[j] += scale * source[j]


@compiled
def add_rows(out: Array, signal: Array, matrix: Array, active: Array) -> None:
    """Add signal @ matrix to ``out`` over the active rows, four at a time to keep memory busy."""
    whole = len(active) - len(active) % 4
    for n in range(0, whole, 4):
        a, b, c, d = active[n], active[n + 1], active[n + 2], active[n + 3]
        sa, sb, sc, sd = signal[a], signal[b], signal[c], signal[d]
        ra, rb, rc, rd = matrix[a], matrix[b], matrix[c], matrix[d]
        for j in range(len(out)):
            out[j] += sa * ra[j] + sb * rb[j] + sc * rc[j] + sd * rd[j]
    for i in active[whole:]:
        add_scaled(out, signal[i], matrix[i])


@compiled
def delayed_steps(
    hidden: Array,
    gram: Array,
    labels: Array,
    head: Array,
    head_bias: Array,
    bias: bool,
    start: int,
    stop: int,
    batch_size: int,
    lr: float,
    loss: int,
) -> None:
    """Take SGD steps on rows ``start`` to ``stop`` of a block, updating only the head.

    On entry, these rows of ``hidden`` are pre-activations, correct for all steps before ``start``.
    On exit, each is its example's step for them, which the caller applies to the first layer.
    """
    classes, width = head.shape
    steps = np.empty(classes, np.float32)
    # With one example a batch, the head can take its step at once.
    alone = batch_size == 1
    head_step = head if alone else np.zeros_like(head)
    bias_step = np.zeros_like(head_bias)
    back = aligned_zeros(width)
    row_numbers = np.arange(stop)
    for first in range(start, stop, batch_size):
        last = min(first + batch_size, stop)
        for i in range(first, last):
            row = hidden[i]
            if first > start:
                add_rows(row, gram[i], hidden, row_numbers[start:first])
            for j in range(width):
                row[j] = ZERO if row[j] < 0 else row[j]
                back[j] = 0
            for k in range(classes):
                total, weights = ZERO, head[k]
                for j in range(width):
                    total += weights[j] * row[j]
                steps[k] = total + head_bias[k]
            logit_step(steps, labels[i], loss, lr / (last - first))
            for k in range(classes):
                add_scaled(back, steps[k], head[k])
                add_scaled(head_step[k], steps[k], row)
                bias_step[k] += steps[k]
            for j in range(width):
                passed = back[j]
                row[j] = passed if row[j] > 0 else ZERO
        if not alone:
            for k in range(classes):
                add_scaled(head[k], np.float32(1), head_step[k])
            head_step[:] = 0
        for k in range(classes):
            head_bias[k] += bias * bias_step[k]
            bias_step[k] = 0


@compiled
def step_and_apply(panels: Array, hidden: Array, inputs: Array) -> None:
    """In one sweep over the first layer, take one block's steps and start the next block.

    ``panels`` holds the layer as strips of ``LANES`` units. ``hidden`` has the steps on entry and
    the pre-activations on exit. ``inputs`` has the examples of both blocks.
    """
    width, count, at = hidden.shape[1], inputs.shape[1], 0
    for j in range(0, width, LANES):
        d0, d1, d2 = load(hidden, j), load(hidden, j + width), load(hidden, j + 2 * width)
        h0 = h1 = h2 = zeros()
        for i in range(count):
            w = add_product(load(panels, at), spread(inputs, i), d0)
            w = add_product(w, spread(inputs, i + count), d1)
            w = add_product(w, spread(inputs, i + 2 * count), d2)
            store(panels, at, w)
            h0 = add_product(h0, spread(inputs, i + 3 * count), w)
            h1 = add_product(h1, spread(inputs, i + 4 * count), w)
            h2 = add_product(h2, spread(inputs, i + 5 * count), w)
            at += LANES
        store(hidden, j, h0)
        store(hidden, j + width, h1)
        store(hidden, j + 2 * width, h2)


@compiled
def inner_product(first: Array, second: Array) -> Any:
    total = ZERO
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@compiled
def correct_and_rectify(hidden: Array, row: int, overlaps: Array) -> None:
    """The rows before this one hold their examples' steps."""
    width = hidden.shape[1]
    first, second = spread(overlaps, 0), spread(overlaps, 1)
    for j in range(0, width, LANES):
        total = load(hidden, row * width + j)
        if row > 0:
            total = add_product(total, first, load(hidden, j))
        if row > 1:
            total = add_product(total, second, load(hidden, width + j))
        store(hidden, row * width + j, rectified(total))


@compiled
def step_head(head: Array, steps: Array, signal: Array) -> None:
    """Update the head, and replace its input by the step for the layer before."""
    width = len(signal)
    for j in range(0, width, LANES):
        given, back = load(signal, j), zeros()
        for k in range(len(steps)):
            weights, step = load(head, k * width + j), spread(steps, k)
            back = add_product(back, step, weights)
            store(head, k * width + j, add_product(weights, step, given))
        store(signal, j, where_positive(given, back))


@compiled
def single_steps(
    first: Array,
    head: Array,
    head_bias: Array,
    bias: bool,
    x: Array,
    y: Array,
    lr: float,
    loss: int,
) -> None:
    """Run SGD at batch size 1 on one hidden layer, whose width is a multiple of ``LANES``."""
    count, width = first.shape
    panels = aligned_zeros(first.size)
    for j in range(0, width, LANES):
        for i in range(count):
            store(panels, j * count + i * LANES, load(first, i * width + j))
    hidden = aligned_zeros(BLOCK * width).reshape(BLOCK, width)
    inputs = np.zeros((len(y) + 3 * BLOCK, count), np.float32)
    for example in range(len(y)):
        add_scaled(inputs[BLOCK + example], np.float32(1), x[example])
    overlaps, steps = np.zeros(BLOCK, np.float32), np.zeros(len(head), np.float32)
    for start in range(0, len(y) + BLOCK, BLOCK):  # One extra block applies the last block's steps.
        size = max(0, min(BLOCK, len(y) - start))
        step_and_apply(panels, hidden, inputs[start : start + 2 * BLOCK])
        for row in range(size):
            for earlier in range(row):
                overlaps[earlier] = inner_product(x[start + row], x[start + earlier])
            correct_and_rectify(hidden, row, overlaps)
            for k in range(len(head)):
                steps[k] = inner_product(head[k], hidden[row]) + head_bias[k]
            logit_step(steps, y[start + row], loss, lr)
            step_head(head, steps, hidden[row])
            for k in range(len(head)):
                head_bias[k] += bias * steps[k]
    for j in range(0, width, LANES):
        for i in range(count):
            store(first, i * width + j, load(panels, j * count + i * LANES))


@compiled
def active_units(signal: Array, count: int, found: Array) -> int:
    """List the non-zero entries in ``found``, and return how many there are."""
    size = 0
    for i in range(count):
        found[size] = i
        size += signal[i] != 0
    return size


@compiled
def sparse_backward(matrix: Array, signal: Array, active: Array, step: Array, back: Array) -> None:
    """Pass ``step`` back to the active inputs and update their rows, in one sweep."""
    back[:] = 0
    whole = len(active) - len(active) % 4
    for n in range(0, whole, 4):
        a, b, c, d = active[n], active[n + 1], active[n + 2], active[n + 3]
        sa, sb, sc, sd = signal[a], signal[b], signal[c], signal[d]
        ra, rb, rc, rd = matrix[a], matrix[b], matrix[c], matrix[d]
        ta = tb = tc = td = ZERO
        for j in range(len(step)):
            s, wa, wb, wc, wd = step[j], ra[j], rb[j], rc[j], rd[j]
            ta, tb, tc, td = ta + wa * s, tb + wb * s, tc + wc * s, td + wd * s
            ra[j], rb[j], rc[j], rd[j] = wa + sa * s, wb + sb * s, wc + sc * s, wd + sd * s
        back[a], back[b], back[c], back[d] = ta, tb, tc, td
    for i in active[whole:]:
        row, scale, total = matrix[i], signal[i], ZERO
        for j in range(len(step)):
            total += row[j] * step[j]
            row[j] += scale * step[j]
        back[i] = total


@compiled
def sparse_steps(
    flat: Array, widths: Array, bias: bool, x: Array, y: Array, lr: float, loss: int
) -> None:
    """Run SGD at batch size 1. ``flat`` holds each layer as (inputs + 1) × outputs, bias last."""
    depth, room = len(widths) - 1, (widths.max() // LINE + 1) * LINE
    matrices, offset = [], 0
    for layer in range(depth):
        size = (widths[layer] + 1) * widths[layer + 1]
        matrices.append(flat[offset : offset + size].reshape(widths[layer] + 1, -1))
        offset += size
    signals = aligned_zeros((depth + 1) * room).reshape(-1, room)
    steps = aligned_zeros((depth + 1) * room).reshape(-1, room)
    active = np.zeros((depth, room + 1), np.int64)
    counts = np.zeros(depth, np.int64)
    for example in range(len(y)):
        signals[0, : widths[0]] = x[example]
        for layer in range(depth):
            signal, inputs = signals[layer], widths[layer]
            if layer:
                for j in range(inputs):
                    signal[j] = ZERO if signal[j] < 0 else signal[j]
            signal[inputs] = bias
            counts[layer] = active_units(signal, inputs + 1, active[layer])
            out = signals[layer + 1, : widths[layer + 1]]
            out[:] = 0
            add_rows(out, signal, matrices[layer], active[layer, : counts[layer]])
        last = steps[depth, : widths[depth]]
        last[:] = signals[depth, : widths[depth]]
        logit_step(last, y[example], loss, lr)
        for layer in range(depth - 1, -1, -1):
            rows, step = active[layer, : counts[layer]], steps[layer + 1, : widths[layer + 1]]
            sparse_backward(matrices[layer], signals[layer], rows, step, steps[layer])
