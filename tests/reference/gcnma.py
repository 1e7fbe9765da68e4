"""GCN-MA as the paper prints it. Each function borrows the weights of the layer that it is given."""

from types import SimpleNamespace

import tensorflow as tf

from tests.reference.ops import affine, edge_features, knn, squared_distances


def graph_conv(layer, x, neighbours, activation=tf.nn.relu):
    return tf.reduce_max(activation(affine(layer, edge_features(x, neighbours))), axis=2)


def dilated_graph_conv(layer, x, neighbours, k):
    return graph_conv(layer, x, tf.gather(neighbours, layer.dilation * tf.range(k), axis=2))


def channel_attention(layer, x):
    pooled = tf.reduce_mean(x, axis=1, keepdims=True)
    return x * tf.sigmoid(affine(layer.excite, tf.nn.relu(affine(layer.squeeze, pooled))))


def band(count, width):
    return tf.linalg.band_part(tf.ones((count, count)), min(width, count), min(width, count))


def attention(layer, x, mask):
    """Eqs 1–2."""
    per_head = [tf.split(affine(w, x), layer.num_heads, -1) for w in (layer.query, layer.key, layer.value)]
    heads = []
    for q, k, v in zip(*per_head, strict=True):
        weights = tf.nn.softmax(q @ tf.linalg.matrix_transpose(k) / q.shape[-1] ** 0.5) * tf.cast(
            mask, x.dtype
        )
        if layer.renormalize:
            weights /= tf.reduce_sum(weights, -1, keepdims=True)
        heads.append(weights @ v)
    return affine(layer.project, tf.concat(heads, -1))


def dgcb(layer, x, neighbours, k):
    b = tf.nn.relu(affine(layer.bottleneck, x))
    pooled = tf.broadcast_to(tf.reduce_max(b, axis=1, keepdims=True), tf.shape(b))
    merged = tf.concat(
        [*(dilated_graph_conv(branch, b, neighbours, k) for branch in layer.branches), pooled], -1
    )
    return x + (channel_attention(layer.gate, merged) if layer.channel_attention else merged)


def fem(layer, x, neighbours, k, mask):
    x = dgcb(layer.block, x, neighbours, k)
    return x + attention(layer.attention, x, mask) if layer.multi_head_attention else x


def adaptive_fusion(layer, maps):
    pooled = tf.reduce_mean(tf.concat(maps, -1), axis=1)
    weights = tf.nn.softmax(affine(layer.score, tf.nn.relu(affine(layer.hidden, pooled))))
    return tf.einsum("bm,mbnc->bnc", weights, tf.stack(maps))


def node_shuffle(layer, x, neighbours):
    children = tf.stack(tf.split(graph_conv(layer.expand, x, neighbours), layer.ratio, -1), axis=2)
    return tf.reshape(children, (x.shape[0], -1, x.shape[2]))


def coordinate_reconstructor(layer, x):
    return affine(layer.project, tf.nn.relu(affine(layer.hidden, x)))


def morton_order(points):
    low = tf.reduce_min(points, 1, keepdims=True)
    cells = tf.minimum(
        tf.cast((points - low) / tf.reduce_max(points - low, [1, 2], True) * 1024, tf.int32), 1023
    )
    code = sum(
        cells[..., axis] // 2**bit % 2 * 2 ** (3 * bit + axis) for bit in range(10) for axis in range(3)
    )
    return tf.argsort(code)


def network(model, points):
    """Figure 1. With the curve mask, the points are sorted along the curve and sorted back afterwards."""
    batch, count = points.shape[:2]
    order = morton_order(points) if model.mask == "curve" else tf.tile(tf.range(count)[None], (batch, 1))
    points = tf.gather(points, order, batch_dims=1)
    mask = band(count, count if model.mask == "none" else model.mask_width)
    if model.mask == "nearest":
        mask = tf.reduce_sum(tf.one_hot(knn(points, model.mask_width), count), axis=2)

    neighbours = knn(points, model.k * max(model.dilations))
    maps = [graph_conv(model.embed, points, neighbours[..., : model.k])]
    for module in model.fems:
        maps.append(fem(module, maps[-1], neighbours, model.k, mask))
    x = node_shuffle(model.shuffle, adaptive_fusion(model.fusion, maps[1:]), neighbours[..., : model.k])
    if model.upsampler_channel_attention:
        x = channel_attention(model.gate, x)
    dense = tf.reshape(coordinate_reconstructor(model.reconstruct, x), (batch, count, -1))
    return tf.reshape(tf.gather(dense, tf.argsort(order), batch_dims=1), (batch, -1, 3))


# Our departures, as their docstrings state them.


def offset_conv(layer, offsets):
    e = affine(layer.encode, tf.nn.relu(affine(layer.hidden, offsets)))
    return affine(layer.project, tf.concat([tf.reduce_max(e, 2), 2 * tf.reduce_mean(tf.nn.relu(e), 2)], -1))


def local_frames(points, neighbours):
    offsets = tf.gather(points, neighbours, batch_dims=1) - points[:, :, None]
    centred = offsets - tf.reduce_mean(offsets, 2, keepdims=True)
    axes = tf.linalg.matrix_transpose(tf.linalg.eigh(tf.matmul(centred, centred, transpose_a=True))[1])
    along = tf.matmul(offsets, axes, transpose_b=True)
    extent = tf.sqrt(tf.reduce_mean(along**2, 2, keepdims=True))
    axes *= tf.sign(tf.reduce_sum(along, 2))[..., None]
    return SimpleNamespace(axes=axes, extent=extent, radius=tf.norm(extent, axis=-1, keepdims=True))


def into_space(frames, outputs):
    return tf.einsum("bnma,bnac->bnmc", outputs * frames.extent / 4, frames.axes)


def into_frame(frames, offsets):
    local = tf.einsum("bnmc,bnac->bnma", offsets, frames.axes) / (frames.extent + 0.02 * frames.radius)
    return 8 * tf.tanh(local / 8)


def point_attention(layer, x, points, frames, mask):
    batch, count = x.shape[:2]
    offered = points[:, :, None] + into_space(
        frames, tf.reshape(affine(layer.offer, x), (batch, count, -1, 3))
    )
    per_head = [
        tf.split(affine(w, x), layer.num_heads, -1)
        for w in (layer.query, layer.key, layer.value, layer.focus)
    ]
    heads, places = [], []
    for q, k, v, s, o in zip(*per_head, tf.split(offered, layer.num_heads, 2), strict=True):
        nearness = tf.nn.softplus(s + 1) * squared_distances(points, points) / frames.radius[..., 0] ** 2
        logits = q @ tf.linalg.matrix_transpose(k) / q.shape[-1] ** 0.5 - nearness
        alpha = tf.nn.softmax(tf.where(mask > 0, logits, -1e30))
        heads.append(alpha @ v)
        places.append(into_frame(frames, tf.einsum("bij,bjmc->bimc", alpha, o) - points[:, :, None]))
    seen = tf.reshape(tf.concat(places, 2), (batch, count, -1))
    return affine(layer.project, tf.concat(heads, -1)) + affine(layer.read, seen)


def refinement(layer, x, outputs, neighbours, points, frames):
    children = tf.stop_gradient(points[:, :, None] + into_space(frames, outputs))
    new = tf.reshape(tf.gather(children, neighbours[..., :8], batch_dims=1), (*points.shape[:2], -1, 3))
    seen = []
    for others, widths in (
        (new, (0.4, 0.6, 0.9)),
        (tf.gather(points, neighbours[..., :16], batch_dims=1), (0.7, 1.1, 1.7)),
    ):
        offsets = others[:, :, None] - children[:, :, :, None]
        for width in widths:
            w = tf.nn.relu(1 - tf.reduce_sum(offsets**2, -1) / (width * frames.radius) ** 2)[..., None] ** 2
            total = tf.reduce_sum(w, 3)
            mean = tf.reduce_sum(w * offsets, 3) / (total + 0.1)
            seen += [into_frame(frames, 3 * mean / width), tf.math.log(total + 0.5)]
    change = tf.nn.relu(affine(layer.hidden, tf.concat([x, outputs / 2, *seen], -1)))
    return x + change, affine(layer.step, change)
