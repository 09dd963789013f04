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


def lstm_logits(params, config, features):
    if config.output_dim != config.decoder_dim:
        features = affine(params["readout"], features)
    if config.tied:
        return params["decoder"]["embedding"]["table"] @ features
    return affine(params["output"], features)


def log_probs(model, source, target):
    """[len(target) + 1, vocabulary]: the next token's distribution after each prefix."""
    params, config, size = model.params, model.architecture, len(model.target.vocabulary)
    if config.kind == "lstm":
        features = lstm_features(params, config, source, target)
        return np.array([log_softmax(lstm_logits(params, config, x)[:size]) for x in features])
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
    return zip(*(lstm_features(*member, source, target) for member in shapes), strict=True)


def _n_to_n(params, config, members, source, target):
    for features in _side_by_side(config, members, source, target):
        yield _fuse_decoders(params, config, features)


def _garmash(params, config, members, source, target, size):
    for features in _side_by_side(config, members, source, target):
        each = [
            softmax(logits[:size]) for logits in map(lstm_logits, members, config.members, features)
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
