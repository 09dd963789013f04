"""Every setting of a run. `--set train.epochs=5` reaches any of them."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, cast, get_args

from pydantic import Field, NonNegativeInt, PositiveInt

from jaxmt.config.architecture import LSTMConfig, SingleConfig, Topology
from jaxmt.errors import UserError

Preset = Literal["smoke", "default", "base", "paper"]
Precision = Literal["auto", "float32", "bfloat16"]
Units = Literal["subwords", "characters", "words", "tokens"]
GlyphMethod = Literal["none", "full", "partial", "auxiliary"]
Direction = Literal["left-to-right", "right-to-left", "both"]
Mixing = Literal["probabilities", "log-probabilities"]
Fraction = Annotated[float, Field(ge=0, lt=1)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seed = Annotated[int, Field(ge=0, le=2_000_000_000)]

MAX_BEAM = 100
MAX_TOKENS = 4096


@dataclass(frozen=True)
class DataConfig:
    """The corpora, and how they are read."""

    corpus: str = "sample:tatoeba"  # a folder, a file, tfds:NAME or a sample; as --data
    source: str = "zh"  # the source language, as the files name it; --direction sets both
    target: str = "en"  # the target language
    encoding: str | None = None  # of the files; by default each one's is detected
    max_length: Annotated[int, Field(gt=0, le=MAX_TOKENS)] = 128  # most tokens of a training pair
    max_target_length: PositiveInt | None = None  # a lower limit for the target side
    placeholders: bool = True  # hide numbers, code and the like from the model, and teach copying
    keep: tuple[str, ...] = ()  # regular expressions for further spans to copy
    columns: str | None = None  # of a table, source first, such as "2,4"; by default, guessed
    separator: str | None = None  # of a table's cells, such as ";" or "tab"; by default, guessed
    extra: tuple[str, ...] = ()  # further corpora, for training only; each later --data adds one
    # How often a pair of each corpus is drawn, against those of the others; by default, alike.
    weights: tuple[PositiveFloat, ...] = ()

    def __post_init__(self) -> None:
        if self.source == self.target:
            raise ValueError("source and target must differ, so set both to turn the direction")
        if self.weights and len(self.weights) != 1 + len(self.extra):
            raise ValueError(f"weights needs one number for each corpus, so {1 + len(self.extra)}")


@dataclass(frozen=True)
class BackTranslationConfig:
    """Synthetic pairs, whose targets are monolingual text."""

    text: tuple[str, ...] = ()  # files in the target language; each --monolingual adds one
    model: str | None = None  # that translates them; by default one is trained on the corpus
    epochs: PositiveFloat | None = None  # of that training; by default, as train.* has it
    weight: PositiveFloat = 1  # of a synthetic pair, as in data.weights
    tagged: bool = True  # mark synthetic sources, so that the model can tell them from real ones
    beam: Annotated[int, Field(gt=0, le=MAX_BEAM)] = 4  # of the search that translates the text
    temperature: PositiveFloat | None = None  # if set, translations are sampled instead


@dataclass(frozen=True)
class TextConfig:
    """How one side's text becomes tokens."""

    # "words" are jieba's or Moses's; "tokens" are whatever spaces separate.
    units: Units = "subwords"
    vocabulary_size: PositiveInt = 8000  # the most entries, reserved ones aside
    lowercase: bool = False  # fold case before splitting


@dataclass(frozen=True)
class GlyphConfig:
    """How the source embedding uses its characters' shapes (Cai and Xiong)."""

    # "full" and "partial" start the embedding from the bitmap; "auxiliary" learns to draw it.
    method: GlyphMethod = "none"
    size: Annotated[int, Field(ge=2, le=128)] | None = None  # dots a side; by default, to fit
    font: str | None = None  # a TrueType or OpenType file; by default Noto Sans SC
    scale: PositiveFloat = 2  # a dot of ink in a substituted embedding, as the network reads it
    centered: bool = True  # subtract the mean bitmap before substituting
    weight: NonNegativeFloat = 2  # of the auxiliary loss
    shuffled: bool = False  # a control: each character gets another's bitmap


@dataclass(frozen=True)
class TrainConfig:
    """One training: its length, batches, optimiser and validation."""

    seed: Seed = 1  # of the initial weights, the batches and dropout
    init_from: str | None = None  # a saved model to fine-tune; its shape and vocabularies stay
    # "frequencies" starts an untied output layer from the words' counts, which learns far faster.
    init: Literal["fairseq", "frequencies"] = "fairseq"
    epochs: PositiveFloat = 10  # passes over the training pairs
    max_steps: PositiveInt | None = None  # stop after this many updates, if that is sooner
    batch_tokens: PositiveInt = 4096  # rows times the longer side's length, over all devices
    batch_sentences: PositiveInt | None = None  # if set, batches have this many rows instead
    buckets: Annotated[int, Field(gt=0, le=32)] = 5  # batch shapes; each is compiled once
    pack: bool = False  # a Transformer's rows hold several pairs, in one or two shapes
    accumulate: PositiveInt = 1  # take each batch in this many parts, to save memory
    # Compute a Transformer's activations again in the backward pass, to save memory.
    rematerialize: bool | None = None  # by default, if the step would not fit a GPU or TPU
    # What turns gradients into updates.
    optimizer: Literal["adam", "muon", "nag", "adadelta"] = "adam"
    learning_rate: PositiveFloat = 1e-3  # the peak, after warming up
    embedding_rate: PositiveFloat = 1  # times learning_rate, for a recurrent network's embeddings
    # Of the learning rate.
    schedule: Literal["linear", "inverse_sqrt", "plateau", "constant"] = "linear"
    warmup_steps: NonNegativeInt = 0  # over which the learning rate rises to its peak
    # Multiplies the learning rate on a plateau.
    plateau_shrink: Annotated[float, Field(gt=0, lt=1)] = 0.1
    min_learning_rate: NonNegativeFloat = 1e-5  # a plateau schedule stops below this
    momentum: Fraction = 0.99  # of NAG
    weight_decay: NonNegativeFloat = 0  # pulls the weights toward zero
    clip_norm: PositiveFloat = 25  # the most that the gradient's global norm may be
    dropout: Fraction = 0.1  # the share of activations dropped in training
    label_smoothing: Fraction = 0  # the probability that is spread over all tokens
    # The weight of the divergence between two passes with different dropout (R-Drop).
    consistency: NonNegativeFloat = 0
    precision: Precision = "auto"  # of matrix multiplications; weights and cell state stay float32
    validate_every: PositiveInt | None = None  # steps between validations; by default, an epoch's
    select_by: Literal["loss", "bleu"] = "loss"  # the dev measure that picks the saved model
    patience: PositiveInt | None = None  # stop after this many validations without a new best
    keep_checkpoints: PositiveInt = 5  # how many of the newest to keep; the best is kept too
    save_minutes: PositiveFloat = 5  # the longest time without a checkpoint
    log_every: PositiveInt = 50  # steps between the log's records

    @property
    def essentials(self) -> "TrainConfig":
        """This config without the settings that change nothing that is learnt, rounding aside."""
        return replace(self, accumulate=1, rematerialize=None, save_minutes=1, log_every=1)


@dataclass(frozen=True)
class MemberConfig:
    """All that makes one translator, besides its corpus and its target vocabulary."""

    source: TextConfig = TextConfig()  # its source's tokens
    model: SingleConfig = LSTMConfig()  # its network
    glyphs: GlyphConfig = GlyphConfig()  # its use of characters' shapes
    train: TrainConfig = TrainConfig()  # its training

    def reseeded(self, offset: int) -> "MemberConfig":
        return replace(self, train=replace(self.train, seed=self.train.seed + offset))


@dataclass(frozen=True)
class FusionConfig:
    """How several translators become one."""

    topology: Topology = "N-N"  # how many encoders, and how many decoders
    # One of average, weight, concat, gate and attention; the rivals zoph and garmash; or a plugin.
    method: str = "concat"
    members: Annotated[int, Field(ge=2)] = 2  # trained here, with seeds from train.seed up
    # Between the members' seeds. A sweep over train.seed makes it 1000, so that runs share none.
    seed_step: Annotated[int, Field(gt=0, le=1_000_000)] = 1
    models: tuple[str, ...] = ()  # saved models to fuse instead
    start: Literal["warm", "random"] = "warm"  # of the new layers; the paper draws them at random
    # In concat of decoders, keep every member's width. The paper compresses them into one's.
    wide: bool = False
    freeze_members: bool = False  # train only the new layers
    gate_dim: PositiveInt = 250  # the width of a gate's hidden layer
    train: TrainConfig = TrainConfig()  # the training that follows fusion

    def __post_init__(self) -> None:
        if len(self.models) == 1:
            raise ValueError("models must name two or more")
        if self.train.init_from:
            raise ValueError("train.init_from fine-tunes a model; fusion.models names members")

    @property
    def name(self) -> str:
        return f"{self.topology} {self.method}"

    def reseeded(self, offset: int) -> "FusionConfig":
        return replace(self, train=replace(self.train, seed=self.train.seed + offset))


def fusion_named(name: str, like: FusionConfig) -> FusionConfig:
    """Give `like` the topology and method of a name such as "N-1 gate"."""
    topology, _, method = name.partition(" ")
    if topology not in get_args(Topology):
        raise UserError(f"The fusion {name!r} must begin with N-1, N-N or 1-N, then a space.")
    return replace(like, topology=cast(Topology, topology), method=method)


@dataclass(frozen=True)
class DecodeConfig:
    """How a model searches for a translation."""

    beam: Annotated[int, Field(gt=0, le=MAX_BEAM)] = 5  # hypotheses kept at each step
    # A hypothesis scores its log-probability / length ** this.
    length_penalty: Annotated[float, Field(allow_inf_nan=False)] = 1
    # An output has at most a * source tokens + b tokens. By default both are fitted to the corpus.
    max_len_a: Annotated[float, Field(ge=0, le=MAX_TOKENS)] | None = None
    max_len_b: Annotated[int, Field(ge=0, le=MAX_TOKENS)] | None = None  # the b of that cap
    print_unknown: bool = False  # let the search choose <unk>, as fairseq does
    temperature: PositiveFloat | None = None  # if set, sample at it in place of beam search
    top_k: PositiveInt | None = None  # sample from only this many likeliest tokens
    seed: Seed = 1  # of the sampling
    shortlist: bool = False  # learn and search by a list of likely tokens; it can drop rare words
    # The rest are transformers' rules, which a pretrained model brings with it. "first" and "early"
    # stop at `beam` finished hypotheses, and keep the first or the best of them. The others go on
    # while a live one could win at its present length, or at the cap.
    stopping: Literal["first", "early", "heuristic", "never"] = "first"
    min_length: NonNegativeInt = 1  # the fewest tokens of an output
    # The most tokens of an output, whatever the source.
    max_length: Annotated[int, Field(gt=0, le=MAX_TOKENS)] | None = None
    # At the cap, the end costs its log-probability, or nothing; "cut" does not count it either.
    at_cap: Literal["scored", "forced", "cut"] = "scored"
    prefix: tuple[int, ...] = ()  # ids that the network forces, which count in length and n-grams
    no_repeat_ngram: NonNegativeInt = 0  # no output has an n-gram of this size twice
    renormalize: bool = False  # the tokens that are not banned share all the probability

    @property
    def samples(self) -> bool:
        return self.temperature is not None or self.top_k is not None

    @property
    def guarded(self) -> "DecodeConfig":
        """A pretrained model's settings, barring empty output, <unk> and loops of 500 tokens."""
        if self.max_length is None:
            return self
        a, b = self.max_len_a, self.max_len_b
        a, b = (3, 10) if a is None and b is None else (a, b)
        least = max(self.min_length, 1)
        return replace(self, max_len_a=a, max_len_b=b, min_length=least, print_unknown=False)


@dataclass(frozen=True)
class Experiment:
    """One translator, or with `fusion` several and the model that fuses them."""

    data: DataConfig = DataConfig()  # the corpora
    source: TextConfig = TextConfig()  # the source's tokens
    target: TextConfig = TextConfig()  # the target's tokens
    model: SingleConfig = LSTMConfig()  # the network
    glyphs: GlyphConfig = GlyphConfig()  # the use of source characters' shapes
    train: TrainConfig = TrainConfig()  # the training of a model, or of a fusion's members
    # If set, the preset's vocabularies, network and training are fitted to the corpus's size, and
    # the training is made this many times as long.
    budget: Annotated[float, Field(gt=0, le=1000)] | None = None
    # The order in which the target is written. "both" trains one of each, to decode jointly.
    direction: Direction = "left-to-right"
    partner: MemberConfig | None = None  # if set, every second member of the fusion is this
    fusion: FusionConfig | None = None  # if set, several models are trained and fused
    # Synthetic pairs from monolingual text.
    back_translation: BackTranslationConfig = BackTranslationConfig()
    decode: DecodeConfig = DecodeConfig()  # the search, for the table and the saved model
    bleu: Literal["cased", "uncased", "multi-bleu"] = "uncased"  # the kind that the table shows
    metrics: tuple[str, ...] = ()  # further columns of the table: ter, or a plugin's
    # After a change of length or of dev, go on from earlier checkpoints even where training from
    # step 0 would end elsewhere. A study never does, since its rows must be trained alike.
    extend: bool = True
    trim_vocabulary: bool = False  # before fine-tuning, cut it to what the corpus needs
    target_from: str | None = None  # write this model's target vocabulary, so as to fuse with it
    given: tuple[str, ...] = ()  # the keys that the user set; filled in when a config is loaded

    def __post_init__(self) -> None:
        if self.direction == "both" and (type(self) is not Experiment or self.fusion):
            raise ValueError("direction=both is for a single model; run a fusion once each way")
        if self.direction != "left-to-right" and self.train.init_from:
            raise ValueError("a fine-tuned model keeps its own direction, so leave that unset")
        if self.trim_vocabulary and not self.train.init_from:
            raise ValueError("trim_vocabulary is for the model that train.init_from names")
        back, is_saved = self.back_translation, self.fusion and self.fusion.models
        if back.text and not back.model and (self.train.init_from or is_saved):
            raise ValueError("a run from saved models needs back_translation.model")

    @property
    def member(self) -> MemberConfig:
        return MemberConfig(self.source, self.model, self.glyphs, self.train)


@dataclass(frozen=True)
class FusionStudy(Experiment):
    """Many fusions of the same members, beside their rivals and controls."""

    fusions: tuple[str, ...] = ()  # those to train, such as "N-N concat"
    ensembled: tuple[str, ...] = ()  # trained again from fresh members, to ensemble the two
    random_start: tuple[str, ...] = ()  # trained again as the paper starts them


@dataclass(frozen=True)
class DistillConfig:
    """The teacher, and what it translates for the student."""

    teacher: tuple[str, ...] = ()  # any model; several are an ensemble
    recipe: str = "nn_concat"  # with no teacher named, this config trains one on the corpus
    text: tuple[str, ...] = ()  # monolingual files in the source language
    beam: Annotated[int, Field(gt=0, le=MAX_BEAM)] | None = None  # by default, the teacher's own
    references: bool = False  # the student learns the corpus's own translations too
    control: bool = True  # also train the student without a teacher, for the table


@dataclass(frozen=True)
class Distillation(Experiment):
    """A student, which `model` and `train` describe, trained on a teacher's translations."""

    distill: DistillConfig = DistillConfig()  # the teacher

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.back_translation.text:
            raise ValueError("a teacher translates text in the source language: set distill.text")
        if self.fusion or self.train.init_from or self.model.kind != "transformer":
            raise ValueError("a student is a new Transformer; distill.teacher names a saved model")


@dataclass(frozen=True)
class GlyphStudy(Experiment):
    """Each use of glyphs beside the baselines. `glyphs` serves them all, its method aside."""

    words: TextConfig = TextConfig("words", 30000)  # the source of the word baseline
    seeds: PositiveInt = 3  # runs of the character baseline, auxiliary learning and its control
    other_seeds: PositiveInt = 1  # runs of every other recipe
    rare_count: PositiveInt = 10  # a character is rare if training has it at most this often
