"""Training and the CTC loss, beside PyTorch."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import CACHE, ROOT
from benchmarks.harness import Contender, Job, Part, Row
from nmexp.catalog import CATALOG
from nmexp.config import read_config
from nmexp.experiment.experiment import Experiment
from nmexp.experiment.train import read_corpus
from nmexp.machine import has_bfloat16
from nmexp.training.corpus import Batch, Corpus

EPOCH_PARTS = 4
RATE = 1e-3
PRECISION = "bfloat16" if has_bfloat16() else "float32"  # as the recipe's "auto" chooses
LOSS_BATCH, LOSS_FRAMES, LOSS_LABELS, LOSS_CLASSES = 80, 150, 50, 32_000

# Left alone, glibc returns PyTorch's large buffers to the kernel after every step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**35)}

Step = Callable[[Batch], float]


def recipe(data: Path) -> tuple[Experiment, Corpus]:
    variables = [f"data={data}/multi30k", f"out={CACHE}/multi30k"]
    config = read_config(ROOT / "experiments/multi30k/ctc.ini", CATALOG, variables=variables)
    experiment = Experiment.to_train(config)
    return experiment, read_corpus(experiment.main, experiment.resources())


def nmexp_step(experiment: Experiment) -> Step:
    from nmexp.network.network import Network
    from nmexp.nn.threads import use_cores
    from nmexp.training.step import TrainingStep

    use_cores(None, sharded=True)
    network = Network(experiment.main.decoders, experiment.resources().workspace, PRECISION)
    step, numbers = TrainingStep(experiment.main.trainer, network, 0), count(1)
    return lambda batch: step([batch], next(numbers), RATE)


def torch_step(experiment: Experiment, *, compiled: bool) -> Step:
    import torch

    from benchmarks.torch_ctc import CTCModel, loss_per_token

    torch.set_flush_denormal(True)
    (decoder,), trainer = experiment.main.decoders, experiment.main.trainer
    encoder, adam = decoder.encoder, trainer.optimizer
    model = CTCModel(
        len(experiment.resources().workspace.vocabulary(decoder.vocabulary)),
        *(encoder.width, encoder.ff_hidden_size, encoder.n_heads, encoder.depth),
        *(encoder.states_per_token, 1 - encoder.dropout_keep_prob),
    )
    optimizer = torch.optim.AdamW(
        model.parameters(),
        RATE,
        (adam.beta1, adam.beta2),
        adam.epsilon,
        adam.weight_decay,
        fused=True,
    )
    forward = torch.compile(model, dynamic=True) if compiled else model

    def step(batch: Batch) -> float:
        source, target = (torch.from_numpy(ids).long() for ids in batch.values())
        with torch.autocast("cpu", enabled=PRECISION == "bfloat16"):
            scores = forward(source)
        loss = loss_per_token(scores, (source >= 0).sum(1) * model.k, target)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), trainer.global_clip_norm)
        optimizer.step()
        return loss.item()

    return step


def _epoch_job(make_step: Callable[[Experiment], Step], data: Path) -> Job:
    experiment, corpus = recipe(data)
    step, batches = make_step(experiment), corpus.epoch(1)

    def ready(part: Part) -> Callable[[], list[float]]:
        chosen = batches[:12] if isinstance(part, str) else batches[part::EPOCH_PARTS]
        return lambda: [step(corpus.batch(rows)) for rows in chosen]

    return ready


def train(data: Path) -> Row:
    """One epoch of the Multi30k recipe, cut into parts that the two sides take in turns."""
    _, corpus = recipe(data)
    peers = [
        Contender(
            "PyTorch",
            f"{PRECISION}, {'compiled' if compiled else 'eager'}, malloc keeps memory",
            partial(_epoch_job, partial(torch_step, compiled=compiled), data),
            KEEP_MEMORY,
        )
        for compiled in (False, True)
    ]
    ours = Contender("nmexp", "", partial(_epoch_job, nmexp_step, data))

    def mean_loss(_: Part, losses: Sequence[float]) -> float:
        return mean(losses)

    steps = len(corpus.epoch(1)) / EPOCH_PARTS
    return Row(1.3, "step", steps, EPOCH_PARTS, [ours], peers, mean_loss, "loss")


def _loss_inputs() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    logits = random.standard_normal((LOSS_BATCH, LOSS_FRAMES, LOSS_CLASSES), np.float32)
    labels = random.integers(0, LOSS_CLASSES - 1, (LOSS_BATCH, LOSS_LABELS), np.int32)
    return logits, np.full(LOSS_BATCH, LOSS_FRAMES, np.int32), labels


def nmexp_loss() -> Job:
    from nmexp.nn import tf
    from nmexp.nn.ctc_loss import ctc_loss

    inputs = list(map(tf.constant, _loss_inputs()))

    @tf.function(autograph=False)
    def with_gradient(logits, frame_counts, labels):
        loss = tf.reduce_sum(ctc_loss(logits, frame_counts, labels, LOSS_CLASSES - 1))
        loss /= LOSS_BATCH * LOSS_LABELS
        return loss, tf.gradients(loss, logits)

    return lambda part: lambda: float(with_gradient(*inputs)[0])


def torch_loss(compiled: bool) -> Job:
    import torch

    from benchmarks.torch_ctc import loss_per_token

    logits, frame_counts, labels = map(torch.from_numpy, _loss_inputs())
    logits = logits.transpose(0, 1).contiguous().requires_grad_()
    log_softmax = torch.compile(torch.log_softmax) if compiled else torch.log_softmax

    def with_gradient() -> float:
        loss = loss_per_token(log_softmax(logits, -1), frame_counts.long(), labels.long())
        torch.autograd.grad(loss, logits)
        return loss.item()

    return lambda part: with_gradient


def ctc_loss(data: Path) -> Row:
    peers = [
        Contender("PyTorch", "eager", partial(torch_loss, False)),
        Contender("PyTorch", "eager, malloc keeps memory", partial(torch_loss, False), KEEP_MEMORY),
        Contender(
            "PyTorch", "compiled, malloc keeps memory", partial(torch_loss, True), KEEP_MEMORY
        ),
    ]
    ours = Contender("nmexp", "", nmexp_loss)
    return Row(1.5, "batch", 1, 7, [ours], peers, lambda _, loss: loss, "loss")
