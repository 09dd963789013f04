"""Tiny checkpoints as fairseq saves them, and its equations in NumPy under its own weights' names.

Nothing here shares code with jaxmt. Where fairseq's own output is at hand, a test checks these
equations against it.
"""

import io
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from unittest import mock

import numpy as np
from scipy.special import expit, log_softmax, softmax

EOS, SPECIALS = 2, 4


def random_weights(shapes):
    normal = np.random.default_rng(0).normal
    return {name: normal(0, 0.5, shape).astype("<f4") for name, shape in shapes.items()}


def linear_shapes(name, inputs, outputs):
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def lstm_weights(sizes, layers=2, embed=5, encoder=3, decoder=4, output=7):
    shapes = {
        "encoder.embed_tokens.weight": (sizes[0], embed),
        "decoder.embed_tokens.weight": (sizes[1], embed),
        "decoder.attention.input_proj.weight": (2 * encoder, decoder),
        "decoder.attention.output_proj.weight": (decoder, 2 * encoder + decoder),
        **linear_shapes("decoder.encoder_hidden_proj", 2 * encoder, decoder),
        **linear_shapes("decoder.encoder_cell_proj", 2 * encoder, decoder),
        **linear_shapes("decoder.additional_fc", decoder, output),
        **linear_shapes("decoder.fc_out", output, sizes[1]),
    }
    for n in range(layers):
        for name, width, inputs in [
            (f"encoder.lstm.%s_l{n}", encoder, 2 * encoder if n else embed),
            (f"encoder.lstm.%s_l{n}_reverse", encoder, 2 * encoder if n else embed),
            (f"decoder.layers.{n}.%s", decoder, decoder if n else embed + decoder),
        ]:
            shapes[name % "weight_ih"] = 4 * width, inputs
            shapes[name % "weight_hh"] = 4 * width, width
            shapes[name % "bias_ih"] = shapes[name % "bias_hh"] = (4 * width,)
    return random_weights(shapes)


def transformer_weights(sizes, pre_norm, layers=2, dim=8, hidden=5):
    shapes = {"decoder.output_projection.weight": (sizes[1], dim)}
    for side, size in zip(("encoder", "decoder"), sizes, strict=True):
        shapes[f"{side}.embed_tokens.weight"] = size, dim
        norms = [f"{side}.layer_norm"] if pre_norm else []
        for layer in (f"{side}.layers.{n}" for n in range(layers)):
            shapes |= linear_shapes(f"{layer}.fc1", dim, hidden)
            shapes |= linear_shapes(f"{layer}.fc2", hidden, dim)
            norms.append(f"{layer}.final_layer_norm")
            for kind in ["self_attn", "encoder_attn"] if side == "decoder" else ["self_attn"]:
                norms.append(f"{layer}.{kind}_layer_norm")
                for part in "q", "k", "v", "out":
                    shapes |= linear_shapes(f"{layer}.{kind}.{part}_proj", dim, dim)
        shapes |= {f"{norm}.{part}": (dim,) for norm in norms for part in ("weight", "bias")}
    return random_weights(shapes)


def log_probability(weights, options, source, target):
    """Of the target's ids and its end, given the source's ids."""
    network = _lstm if "decoder.attention.input_proj.weight" in weights else _transformer
    logits = network(weights, options, [*source, EOS], [EOS, *target])
    return sum(log_softmax(row)[token] for row, token in zip(logits, [*target, EOS], strict=True))


def _linear(weights, name, x):
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def _lstm(w, options, source, inputs):
    def cell(name, x, h, c):
        gates = w[name % "weight_ih"] @ x + w[name % "weight_hh"] @ h
        i, f, g, o = np.split(gates + w[name % "bias_ih"] + w[name % "bias_hh"], 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        return expit(o) * np.tanh(c), c

    def read(name, xs):
        states = [[np.zeros(w[name % "weight_hh"].shape[1])] * 2]
        for x in xs:
            states.append(cell(name, x, *states[-1]))
        return np.array(states[1:])  # [position, h or c, width]

    def optional(name, x):
        return _linear(w, name, x) if f"{name}.weight" in w else x

    memory, states = w["encoder.embed_tokens.weight"][source], []
    for n in range(sum(name.endswith(".weight_hh") for name in w)):
        forward = read(f"encoder.lstm.%s_l{n}", memory)
        backward = read(f"encoder.lstm.%s_l{n}_reverse", memory[::-1])
        memory = np.hstack([forward[:, 0], backward[::-1, 0]])
        h, c = np.hstack([forward[-1], backward[-1]])
        states.append(
            (optional("decoder.encoder_hidden_proj", h), optional("decoder.encoder_cell_proj", c))
        )
    feed = np.zeros_like(states[0][0])
    for embedded in w["decoder.embed_tokens.weight"][inputs]:
        x = np.hstack([embedded, feed])
        for n, state in enumerate(states):
            states[n] = x, _ = cell(f"decoder.layers.{n}.%s", x, *state)
        context = softmax(memory @ _linear(w, "decoder.attention.input_proj", x)) @ memory
        feed = np.tanh(_linear(w, "decoder.attention.output_proj", np.hstack([context, x])))
        yield _linear(w, "decoder.fc_out", optional("decoder.additional_fc", feed))


def _transformer(w, options, source, inputs):
    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def sublayer(layer, kind, x, memory):
        if kind == "final":
            return _linear(w, f"{layer}.fc2", np.maximum(0, _linear(w, f"{layer}.fc1", x)))
        attended, name = memory if kind == "encoder_attn" else x, f"{layer}.{kind}"
        causal = kind == "self_attn" and memory is not None
        mask = np.triu(np.full((len(x), len(x)), -np.inf), 1) if causal else 0
        heads = (
            np.hsplit(_linear(w, f"{name}.{part}_proj", rows), options["decoder_attention_heads"])
            for part, rows in [("q", x), ("k", attended), ("v", attended)]
        )
        mixed = [
            softmax(q @ k.T / np.sqrt(q.shape[1]) + mask, 1) @ v
            for q, k, v in zip(*heads, strict=True)
        ]
        return _linear(w, f"{name}.out_proj", np.hstack(mixed))

    def stack(side, ids, kinds, memory=None):
        x, pre_norm = w[f"{side}.embed_tokens.weight"][ids], options["decoder_normalize_before"]
        angles = np.outer(np.arange(2, 2 + len(ids)), np.geomspace(1, 1e-4, x.shape[1] // 2))
        x = x * np.sqrt(x.shape[1]) + np.hstack([np.sin(angles), np.cos(angles)])
        depth = sum(name.startswith(side) and name.endswith("fc1.weight") for name in w)
        for layer in (f"{side}.layers.{n}" for n in range(depth)):
            for kind in kinds:
                own_norm = f"{layer}.{kind}_layer_norm"
                x = x + sublayer(layer, kind, norm(own_norm, x) if pre_norm else x, memory)
                x = x if pre_norm else norm(own_norm, x)
        return norm(f"{side}.layer_norm", x) if pre_norm else x

    memory = stack("encoder", source, ["self_attn", "final"])
    features = stack("decoder", inputs, ["self_attn", "encoder_attn", "final"], memory)
    return _linear(w, "decoder.output_projection", features)


class Tensor:
    """A view of a float32 storage, pickled as PyTorch pickles one."""

    def __init__(self, values, shape=None, strides=None):
        self.storage = np.ascontiguousarray(values, "<f4").ravel()
        self.shape = shape or values.shape
        self.strides = strides or tuple(
            int(np.prod(self.shape[n + 1 :])) for n in range(values.ndim)
        )

    def __reduce__(self):
        rebuild = named("torch._utils", "_rebuild_tensor_v2")
        return rebuild, (self.storage, 0, self.shape, self.strides, False, OrderedDict())


_modules = {}


def named(module, name):
    """A class that `torch_pickle` writes under this name, though the module is not installed."""
    for depth in range(1, module.count(".") + 2):
        path = ".".join(module.split(".")[:depth])
        _modules.setdefault(path, types.ModuleType(path))
    return vars(_modules[module]).setdefault(name, type(name, (), {"__module__": module}))


def torch_pickle(content):
    """The pickle of `content`, and the bytes of each storage that it names."""
    storages, kind = [], named("torch", "FloatStorage")
    named("torch._utils", "_rebuild_tensor_v2")

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if not isinstance(value, np.ndarray):
                return None
            storages.append(value.tobytes())
            return "storage", kind, str(len(storages) - 1), "cpu", value.size

    with mock.patch.dict(sys.modules, _modules):
        Pickler(buffer := io.BytesIO(), protocol=2).dump(content)
    return buffer.getvalue(), storages


def zipped(path, content, storages=()):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", content)
        for key, storage in enumerate(storages):
            archive.writestr(f"archive/data/{key}", storage)
    return path


def streamed(path, content, storages=()):
    """The format before PyTorch 1.6."""
    header = b"".join(pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {}))
    keys = pickle.dumps([str(key) for key in range(len(storages))], 2)
    data = b"".join((len(each) // 4).to_bytes(8, "little") + each for each in storages)
    path.write_bytes(header + content + keys + data)
    return path
