"""The CTC loss: a forward-backward recursion in log space with a hand-written gradient.

A target of U labels is a chain of L = 2U + 1 states: blank, label, blank, ..., blank.
"""

from typing import Any

from nmexp.nn import tf

# Finite, so that differences of impossible states are not NaN; no real path is this unlikely.
LOG_ZERO = -1e30
NEGLIGIBLE = 1e-8


def ctc_loss(
    logits: tf.Tensor, frame_counts: tf.Tensor, labels: tf.Tensor, blank: int
) -> tf.Tensor:
    """Each sentence's negative log-likelihood, [B], in float32.

    `logits` is [B, T, V], and `labels` is [B, U], padded with -1. An empty target is valid. A
    target that does not fit its frames has zero loss and no gradient, and so do padded frames.
    """
    columns = _columns(labels, blank)

    @tf.custom_gradient
    def loss(logits: tf.Tensor) -> Any:
        # A confident frame's gradient is the difference of two numbers near 1, which 16 bits lose.
        precise = tf.cast(logits, tf.float32)
        probabilities = tf.nn.softmax(precise)
        scores = tf.gather(precise, columns, axis=2, batch_dims=1)
        scores -= _log_normalisers(precise, probabilities, blank)[:, :, None]  # [B, T, U + 1]
        log_likelihoods, occupancy = _forward_backward(scores, frame_counts, labels)
        fits = log_likelihoods > LOG_ZERO / 2

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            counted = tf.sequence_mask(frame_counts, tf.shape(logits)[1]) & fits[:, None]
            weights = tf.where(counted, upstream[:, None], 0.0)[:, :, None]  # [B, T, 1]
            # Scattering is slow, and most of the posterior is too small to change a float.
            cells = tf.where(counted[:, :, None] & (occupancy > NEGLIGIBLE))  # [cells, 3]
            classes = tf.gather_nd(tf.cast(columns, tf.int64), cells[:, ::2])
            whole = tf.tensor_scatter_nd_sub(
                probabilities * weights,
                tf.concat([cells[:, :2], classes[:, None]], axis=1),
                tf.gather_nd(occupancy * weights, cells),
            )
            return tf.cast(whole, logits.dtype)

        # Written so that NaN logits give a NaN loss, which the trainer can see.
        return tf.where(log_likelihoods <= LOG_ZERO / 2, 0.0, -log_likelihoods), gradient

    return loss(logits)


def best_path(
    logits: tf.Tensor, frame_counts: tf.Tensor, labels: tf.Tensor, blank: int
) -> tf.Tensor:
    """[B, T]: each real frame's class in the likeliest path that spells `labels`."""
    columns = _columns(labels, blank)
    # A frame's normaliser is the same for every path, so logits will do.
    scores = tf.cast(tf.gather(logits, columns, axis=2, batch_dims=1), tf.float32)
    states = tf.argmax(_through(scores, frame_counts, labels, best_only=True), -1, tf.int32)
    return tf.where(states % 2 == 1, tf.gather(columns, states // 2, batch_dims=1), blank)


def _columns(labels: tf.Tensor, blank: int) -> tf.Tensor:
    """[B, U + 1]: the classes that a path can take; the blank is last."""
    return tf.pad(tf.where(labels >= 0, labels, blank), [[0, 0], [0, 1]], constant_values=blank)


def _log_normalisers(logits: tf.Tensor, probabilities: tf.Tensor, blank: int) -> tf.Tensor:
    """[B, T]. Any class whose probability has not underflowed gives it with no further pass."""

    def from_class(logit: tf.Tensor, probability: tf.Tensor) -> tf.Tensor:
        return logit - tf.math.log(probability)

    blank_logits, blank_probabilities = logits[:, :, blank], probabilities[:, :, blank]
    return tf.cond(
        tf.reduce_min(blank_probabilities) > 1e-30,
        lambda: from_class(blank_logits, blank_probabilities),
        lambda: from_class(tf.reduce_max(logits, -1), tf.reduce_max(probabilities, -1)),
    )


def _forward_backward(
    scores: tf.Tensor, frame_counts: tf.Tensor, labels: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The log-likelihoods [B] and each column's posterior [B, T, U + 1]; the blank's is last."""
    through = _through(scores, frame_counts, labels, best_only=False)
    # Every path passes through each frame once, so any frame's states sum to the likelihood.
    log_likelihoods = tf.reduce_logsumexp(through[:, 0], axis=-1)
    posterior = tf.nn.softmax(through)
    blank_posterior = tf.reduce_sum(posterior[:, :, 0::2], axis=-1, keepdims=True)
    return log_likelihoods, tf.concat([posterior[:, :, 1::2], blank_posterior], axis=-1)


def _through(
    scores: tf.Tensor, frame_counts: tf.Tensor, labels: tf.Tensor, *, best_only: bool
) -> tf.Tensor:
    """[B, T, L]: the log-probability of all the paths, or the best, through each state."""
    batch, frames, length = tf.shape(scores)[0], tf.shape(scores)[1], tf.shape(labels)[1]
    label_counts = tf.reduce_sum(tf.cast(labels >= 0, tf.int32), axis=1)
    states = tf.range(2 * length + 1)
    is_label = states % 2 == 1
    emissions = tf.gather(scores, tf.where(is_label, states // 2, length), axis=2)  # [B, T, L]
    chain = tf.gather(tf.pad(labels, [[0, 0], [0, 1]]), states // 2, axis=1)
    chain = tf.where(is_label, chain, -1)  # [B, L]

    # The backward recursion is the forward one on the mirrored chain, so one loop runs both.
    real_frames = tf.sequence_mask(frame_counts, frames)
    real = real_frames[:, :, None] & (states <= 2 * label_counts[:, None])[:, None, :]
    emissions = tf.where(real, emissions, LOG_ZERO)

    def mirrored(table: tf.Tensor) -> tf.Tensor:
        table = tf.reverse_sequence(table, frame_counts, seq_axis=1, batch_axis=0)
        return tf.reverse_sequence(table, 2 * label_counts + 1, seq_axis=2, batch_axis=0)

    chain = tf.cast(chain, tf.float32)  # A GPU cannot reverse integers.
    mirrored_chain = tf.reverse_sequence(chain, 2 * label_counts + 1, seq_axis=1, batch_axis=0)
    both = tf.concat([emissions, mirrored(emissions)], 0), tf.concat([chain, mirrored_chain], 0)
    arrivals = _arrivals(*both, best_only)
    return arrivals[:batch] + emissions + mirrored(arrivals[batch:])


def _arrivals(emissions: tf.Tensor, chain: tf.Tensor, best_only: bool) -> tf.Tensor:
    """[B, T, L]: the log-probability of reaching each state at each frame, before it emits."""

    def shifted(values: tf.Tensor, steps: int, filler: float) -> tf.Tensor:
        return tf.pad(values, [[0, 0], [steps, 0]], constant_values=filler)[:, :-steps]

    # The blank between two labels can be skipped only if they differ.
    skip_cost = tf.where(chain != shifted(chain, 2, -1), 0.0, LOG_ZERO)

    def advance(arrived: tf.Tensor, emission: tf.Tensor) -> tf.Tensor:
        stay = tf.maximum(arrived + emission, LOG_ZERO)
        step, skip = shifted(stay, 1, LOG_ZERO), shifted(stay, 2, LOG_ZERO) + skip_cost
        best = tf.maximum(stay, tf.maximum(step, skip))
        if best_only:
            return best
        return best + tf.math.log(tf.exp(stay - best) + tf.exp(step - best) + tf.exp(skip - best))

    start = tf.where(tf.range(tf.shape(chain)[1]) < 2, 0.0, LOG_ZERO) + tf.zeros_like(skip_cost)
    later = tf.scan(advance, tf.transpose(emissions, [1, 0, 2]), start)  # [T, B, L]
    return tf.transpose(tf.concat([start[None], later[:-1]], 0), [1, 0, 2])
