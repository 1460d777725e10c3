"""Loading a sentence-transformers model, and running it so that batching changes no result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any, Literal, TypeVar

import numpy as np

from graphrag.arrays import Floats
from graphrag.errors import InputError
from graphrag.parallel import in_threads
from graphrag.search.model_files import ModelFiles, hub_answers, locate_model, precision

Input = TypeVar("Input")

MODEL_LOCK = RLock()
"""Held to load or run a model. A run takes all the cores, and changes torch's own settings."""


def load_model(kind: Literal["SentenceTransformer", "CrossEncoder"], files: ModelFiles) -> Any:
    """The model, on a GPU if there is one. Code that comes with a model is never run."""
    if not files.revision and locate_model(files.source) != files:
        raise InputError(f"the model in {files.source} changed while in use; start again")
    try:
        import sentence_transformers

        with _no_loading_bar():
            model = getattr(sentence_transformers, kind)(
                files.source,
                revision=files.revision,
                local_files_only=not (files.revision and hub_answers(files.source)),
                trust_remote_code=False,
                model_kwargs={"dtype": precision()},
            )
    except Exception as error:  # the libraries below have no narrower base class
        if "trust_remote_code" in str(error):
            raise InputError(
                f'the model "{files.source}" needs code of its own, which graphloop never runs; '
                "choose another model"
            ) from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f'the model "{files.source}" does not load ({reason}); download or save it again'
        ) from error
    # Without its files, a tokenizer still loads, and reads every word as unknown.
    if len(model.tokenizer.get_vocab()) <= len(getattr(model.tokenizer, "all_special_ids", ())):
        raise InputError(f'the model "{files.source}" has no vocabulary; add its tokenizer.json')
    return model


def architecture(model: Any) -> str:
    """The class that the weights were saved from, such as `BertForSequenceClassification`."""
    config = getattr(model.transformers_model, "config", None)
    return "".join(getattr(config, "architectures", None) or [])


def run_model(model: Any, call: Callable[[list[Input]], Floats], inputs: Sequence[Input]) -> Floats:
    """A float32 row for each input, where `call` runs `model` on one batch.

    On a CPU, each input runs alone and on one thread. That is as fast as batching there, and
    neither padding nor the number of cores can change the order of a sum. A GPU needs batches.
    """
    import torch

    if model.device.type != "cpu":
        return call(list(inputs)).astype(np.float32)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        first, *others = ([item] for item in inputs)
        # The first call sets the tokenizer up, which two threads must not do at once.
        return np.concatenate([call(first), *in_threads(call, others)], dtype=np.float32)
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """transformers draws one for each model, however quick. A download's bar still shows."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)
