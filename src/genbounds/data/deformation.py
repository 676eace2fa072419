"""Smooth random deformations of square grey images, like those of Loosli, Canu and Bottou (2007).

All is in whole numbers, so a seed gives the same pixels on every machine.
"""

import numpy as np

from genbounds.core.arrays import Array
from genbounds.core.compiling import compiled

UNIT = 16  # steps in a pixel
SHIFT, WARP = 1 * UNIT, 2 * UNIT  # the furthest that an image moves, and a node besides
NODES = 4  # along each side
BORDER = (SHIFT + WARP) // UNIT + 1


@compiled
def _uniform(key: int, counter: int, most: int) -> int:
    """Draw a number from −most to most, by the mixing function of SplitMix64."""
    z = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) % np.uint64(2 * most + 1))) - most


@compiled
def displacements(key: int, position: int) -> Array:
    """Draw how far each node moves down and across."""
    nodes, counter = np.empty((2, NODES * NODES), np.int64), position * 64
    for axis in range(2):
        shift = _uniform(key, counter + 32 * axis, SHIFT)
        for node in range(NODES * NODES):
            nodes[axis, node] = shift + _uniform(key, counter + 32 * axis + node + 1, WARP)
    return nodes.reshape(2, NODES, NODES)


@compiled
def deform(originals: Array, positions: Array, key: int) -> Array:
    """Position i is copy i // n of image i % n, and copy 0 is the image itself."""
    count, side = len(originals), originals.shape[1]
    images = np.empty((len(positions), side, side), np.uint8)
    padded = np.zeros((side + 2 * BORDER, side + 2 * BORDER), np.int32)
    # Each pixel's node before it, and its way to the next in 256ths.
    places = np.arange(side) * (NODES - 1) * 256 // (side - 1)
    node = np.minimum(places // 256, NODES - 2)
    way = places - 256 * node
    along = np.empty((2, NODES, side), np.int64)
    for number, position in enumerate(positions):
        if position < count:
            images[number] = originals[position]
            continue
        original, nodes = originals[position % count], displacements(key, position)
        for row in range(side):
            for column in range(side):
                padded[row + BORDER, column + BORDER] = original[row, column]
        for axis in range(2):
            for row in range(NODES):
                for column in range(side):
                    left, right = nodes[axis, row, node[column]], nodes[axis, row, node[column] + 1]
                    along[axis, row, column] = 256 * left + way[column] * (right - left)
        for row in range(side):
            above, share = node[row], way[row]
            for column in range(side):
                down = (256 - share) * along[0, above, column] + share * along[0, above + 1, column]
                over = (256 - share) * along[1, above, column] + share * along[1, above + 1, column]
                y, x = (row + BORDER) * UNIT + (down >> 16), (column + BORDER) * UNIT + (over >> 16)
                i, j, v, u = y // UNIT, x // UNIT, y % UNIT, x % UNIT
                top = (UNIT - u) * padded[i, j] + u * padded[i, j + 1]
                bottom = (UNIT - u) * padded[i + 1, j] + u * padded[i + 1, j + 1]
                mixed = (UNIT - v) * top + v * bottom
                images[number, row, column] = (mixed + UNIT**2 // 2) // UNIT**2
    return images
