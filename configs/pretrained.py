"""Fine-tune OPUS-MT, or the model that `train.init_from` names, on your corpus or TMX file.

python -m jaxmt.main --config configs/pretrained.py --data my-corpus/

The table shows the model before and after. The learning rate follows the model's width.
"""

from jaxmt.config.settings import DataConfig, Experiment, Preset, TrainConfig


def get_config(preset: Preset) -> Experiment:
    train = TrainConfig(
        init_from="hf:Helsinki-NLP/opus-mt-zh-en",
        epochs={"smoke": 1, "default": 2}.get(preset, 6),
        max_steps=10 if preset == "smoke" else None,
        batch_tokens=2048 if preset in ("smoke", "default") else 8192,
        buckets=1 if preset == "smoke" else 4,  # each shape of a large model compiles for long
        pack=True,
        clip_norm=1,
        label_smoothing=0.1,
        select_by="bleu",  # a lower loss can go with worse translations, once they are repaired
        keep_checkpoints=1,  # each takes 12 bytes a parameter
    )
    data = DataConfig(corpus="sample:generated") if preset == "smoke" else DataConfig()
    return Experiment(data=data, train=train)
