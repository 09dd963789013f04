"""The networks' equations in NumPy, a sentence and a step at a time, sharing no code with them."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

EOS = 2


def affine(layer, x):
    return x @ layer["kernel"] + layer.get("bias", 0)


def cell(gates, c):
    i, f, g, o = np.split(gates, 4)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(c), c


def encode(params, config, ids):
    """The top layer's states, and each layer's final h and c in one vector."""
    x, final = params["encoder"]["embedding"]["table"][[*ids, EOS]].astype(float), []
    for index in range(config.layers):
        layer, outputs, ends = params["encoder"][f"layers_{index}"], [], []
        for way in range(1 + config.bidirectional):
            h = c = np.zeros(config.encoder_dim)
            states = np.zeros((len(x), config.encoder_dim))
            for t in reversed(range(len(x))) if way else range(len(x)):
                bias = layer["biases"][0, way, 0] + layer["biases"][1, way, 0]
                h, c = cell(x[t] @ layer["input"][way] + h @ layer["recurrent"][way] + bias, c)
                states[t] = h
            outputs.append(states)
            ends.append((h, c))
        x = np.hstack(outputs)
        final += [np.hstack([h for h, _ in ends]), np.hstack([c for _, c in ends])]
    return x, np.hstack(final)


def context(params, states, s):
    return softmax([affine(params["keys"], state) @ s for state in states]) @ states


class Decoder:
    def __init__(self, params, config, final):
        self.params, self.feed = params["decoder"], np.zeros(config.decoder_dim)
        self.cells = [list(pair) for pair in final.reshape(config.layers, 2, -1)]
        if config.context_dim != config.decoder_dim:
            bridges = self.params["bridges_0"], self.params["bridges_1"]
            self.cells = [list(map(affine, bridges, pair)) for pair in self.cells]

    def recur(self, token):
        below = self.feed
        for index, (h, c) in enumerate(self.cells):
            gates = affine(self.params[f"layers_{index}"], np.hstack([below, h]))
            gates += self.params["biases"][0, index] + self.params["biases"][1, index]
            if index == 0:
                gates += affine(self.params["input"], self.params["embedding"]["table"][token])
            self.cells[index] = below, _ = cell(gates, c)
        return below

    def combine(self, s, contexts, layers):
        kernel = np.vstack([layer["kernel"] for layer in [self.params["state"], *layers]])
        self.feed = np.tanh(np.hstack([s, *contexts]) @ kernel)
        return self.feed


def fuse(method, params, x, s):
    """Equations 3 to 17 of Tan, Yin and Duan. `x` has a row for each member."""
    if method == "concat":
        return np.tanh(affine(params["mix"], np.hstack(x)))
    return np.average(x, axis=0, weights=odds(method, params, x, s))


def odds(method, params, x, s):
    if method == "average":
        return np.ones(len(x))
    if method == "weight":
        return np.exp(params["score"])
    if method == "gate":
        return np.exp(affine(params["score"], np.tanh(affine(params["hidden"], np.hstack(x)))))
    return np.exp([s @ params["score"]["kernel"] @ member for member in x])


def lstm_features(params, config, source, target):
    states, final = encode(params, config, source)
    decoder = Decoder(params, config, final)
    for token in [EOS, *target]:
        s = decoder.recur(token)
        yield decoder.combine(s, [context(params, states, s)], [params["context"]])


def own_logits(params, config, features):
    if config.kind == "lstm" and config.output_dim != config.decoder_dim:
        features = affine(params["readout"], features)
    if getattr(config, "tied", False):
        return params["decoder"]["embedding"]["table"] @ features
    return affine(params["output"], features)


def sutskever_features(params, config, source, target):
    layer, h = params["encoder"]["layers_0"], np.zeros(config.dim)
    c = h
    for x in params["encoder"]["embedding"]["table"][[EOS, *reversed(source)]]:
        bias = layer["biases"][0, 0, 0] + layer["biases"][1, 0, 0]
        h, c = cell(x @ layer["input"][0] + h @ layer["recurrent"][0] + bias, c)
    for y in params["embedding"]["table"][[EOS, *target]]:
        h, c = cell(affine(params["input"], y) + affine(params["recurrent"], h), c)
        yield h


def gru(gates, candidate, h, inputs):
    (w_z, w_r, w), (u_z, u_r) = np.split(inputs, 3), np.split(gates, 2, axis=1)
    z, r = expit(w_z + h @ u_z), expit(w_r + h @ u_r)
    return (1 - z) * h + z * np.tanh(w + (r * h) @ candidate)


def rnnsearch_features(params, config, source, target):
    """Appendix A of Bahdanau et al."""
    encoder = params["encoder"]
    x = encoder["embedding"]["table"][[*source, EOS]].astype(float)
    states = np.zeros((2, len(x), config.encoder_dim))
    for way, order in enumerate([range(len(x)), reversed(range(len(x)))]):
        h = np.zeros(config.encoder_dim)
        for j in order:
            inputs = x[j] @ encoder["input"][way] + encoder["bias"][way, 0]
            states[way, j] = h = gru(encoder["gates"][way], encoder["candidate"][way], h, inputs)
    annotations, s = np.hstack(states), np.tanh(affine(params["bridge"], states[1, 0]))
    for y in params["embedding"]["table"][[EOS, *target]]:
        hidden = [
            np.tanh(affine(params["query"], s) + affine(params["keys"], h)) for h in annotations
        ]
        c = softmax(hidden @ params["energy"]) @ annotations
        inputs = affine(params["input"], y) + affine(params["context"], c)
        s = gru(params["gates"]["kernel"], params["candidate"]["kernel"], s, inputs)
        yield affine(params["readout"], np.hstack([s, c, y])).reshape(2, -1).max(0)


def transformer_features(params, config, source, target):
    """Each position is computed from its prefix alone, so none can see a later one."""

    def norm(layer, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * layer["scale"] + layer["bias"]

    def attention(layer, x, memory):
        keys, values = np.hsplit(affine(layer["key_value"], memory), 2)
        heads = (np.hsplit(one, config.heads) for one in (affine(layer["query"], x), keys, values))
        mixed = [
            softmax(q @ k.T / q.shape[1] ** 0.5, 1) @ v for q, k, v in zip(*heads, strict=True)
        ]
        return affine(layer["output"], np.hstack(mixed))

    def sublayer(layer, name, x, memory):
        if name == "feedforward":
            return affine(layer["contract"], np.maximum(0, affine(layer["expand"], x)))
        if name == "source":
            return attention(layer[name], x, memory)
        seen = [x if memory is None else x[: t + 1] for t in range(len(x))]
        return np.vstack([attention(layer[name], x[[t]], keys) for t, keys in enumerate(seen)])

    def stack(side, depth, ids, memory=None):
        half = config.dim // 2
        angles = np.outer(2 + np.arange(len(ids)), 10000 ** (-np.arange(half) / (half - 1)))
        x = side["embedding"]["table"][ids] * np.sqrt(config.dim)
        x = x + np.hstack([np.sin(angles), np.cos(angles)])
        for layer in (side[f"layers_{index}"] for index in range(depth)):
            for name in ["own", *["source"] * (memory is not None), "feedforward"]:
                if config.norm == "pre":
                    x = x + sublayer(layer, name, norm(layer[f"norms_{name}"], x), memory)
                else:
                    x = norm(layer[f"norms_{name}"], x + sublayer(layer, name, x, memory))
        return norm(side["norm"], x) if config.norm == "pre" else x

    memory = stack(params["encoder"], config.encoder_layers, [*source, EOS])
    return stack(params["decoder"], config.decoder_layers, [EOS, *target], memory)


FEATURES = {
    "lstm": lstm_features,
    "sutskever": sutskever_features,
    "rnnsearch": rnnsearch_features,
    "transformer": transformer_features,
}


def log_probs(model, source, target):
    """[len(target) + 1, vocabulary]: the next token's distribution after each prefix."""
    params, config, size = model.params, model.architecture, len(model.target.vocabulary)
    if config.kind != "fused":
        features = FEATURES[config.kind](params, config, source, target)
        return np.array([log_softmax(own_logits(params, config, x)[:size]) for x in features])
    members = [params[f"members_{index}"] for index in range(len(config.members))]
    if config.method == "garmash":
        return np.array(list(_garmash(params, config, members, source, target, size)))
    topology = {"N-1": _n_to_one, "N-N": _n_to_n, "1-N": _one_to_n}[config.topology]
    features = topology(params, config, members, source, target)
    return np.array([log_softmax(affine(params["output"], x)[:size]) for x in features])


def _aligned(params, name, vectors):
    layers = (params.get(f"{name}_{index}") for index in range(len(vectors)))
    return [x @ layer["basis"] if layer else x for x, layer in zip(vectors, layers, strict=True)]


def _widened(config, vectors):
    return [np.pad(x, (0, config.member_dim - len(x))) for x in vectors]


def _fuse_decoders(params, config, features):
    features = _aligned(params, "alignments", _widened(config, features))
    fused = fuse(config.method, params.get("fusion"), features, None)
    return fused if config.method == "concat" else np.tanh(fused)


def _side_by_side(config, members, source, target):
    shapes = zip(members, config.members, strict=True)
    return zip(*(FEATURES[c.kind](p, c, source, target) for p, c in shapes), strict=True)


def _n_to_n(params, config, members, source, target):
    for features in _side_by_side(config, members, source, target):
        yield _fuse_decoders(params, config, features)


def _garmash(params, config, members, source, target, size):
    for features in _side_by_side(config, members, source, target):
        each = [
            softmax(logits[:size]) for logits in map(own_logits, members, config.members, features)
        ]
        gate = odds("gate", params["fusion"], _widened(config, features), None)
        yield np.log(np.average(each, axis=0, weights=gate))


def _n_to_one(params, config, members, source, target):
    shape, zoph = config.members[0], config.method == "zoph"
    states, finals = zip(*(encode(member, shape, source) for member in members), strict=True)
    final = sum(_aligned(params, "starts", finals)) if zoph else finals[0]
    decoder = Decoder(members[0], shape, final)
    for token in [EOS, *target]:
        s = decoder.recur(token)
        contexts = [context(member, own, s) for member, own in zip(members, states, strict=True)]
        if zoph:
            yield decoder.combine(s, contexts, [member["context"] for member in members])
        else:
            contexts = _aligned(params, "alignments", contexts)
            fused = fuse(config.method, params.get("fusion"), contexts, s)
            yield decoder.combine(s, [fused], [members[0]["context"]])


def _one_to_n(params, config, members, source, target):
    shape = config.members[0]
    states, final = encode(members[0], shape, source)
    finals = _aligned(params, "starts", [final] * len(members))
    decoders = [Decoder(member, shape, own) for member, own in zip(members, finals, strict=True)]
    for token in [EOS, *target]:
        tops = [decoder.recur(token) for decoder in decoders]
        shared = context(members[0], states, tops[0])
        features = [
            decoder.combine(s, [shared], [member["context"]])
            for decoder, s, member in zip(decoders, tops, members, strict=True)
        ]
        yield _fuse_decoders(params, config, features)
