import shutil

import pytest

from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.data.tfds import tfds_folder
from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines

tfds = pytest.importorskip("tensorflow_datasets")

SPLITS = {
    "train": [*generate_pairs(30), ("两\n行", "two\nlines")],
    "validation": generate_pairs(3, seed=1),
    "test": generate_pairs(4, seed=2),
}


class GeneratedTranslate(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.Translation(["zh", "en"]))

    def _split_generators(self, dl_manager):
        return {split: self._generate_examples(pairs) for split, pairs in SPLITS.items()}

    def _generate_examples(self, pairs):
        return ((key, {"zh": zh, "en": en}) for key, (zh, en) in enumerate(pairs))


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_a_dataset_is_built_and_gives_its_pairs_in_either_direction():
    folder = tfds_folder("generated_translate", "zh", "en")
    for name, pairs in zip(["train", "dev", "test"], SPLITS.values(), strict=True):
        found = zip(*(read_lines(folder / f"{name}.{code}") for code in ("zh", "en")), strict=True)
        assert sorted(found) == sorted(
            (z.replace("\n", " "), e.replace("\n", " ")) for z, e in pairs
        )
    assert tfds_folder("generated_translate", "en", "zh") == folder


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("generated_translate", "de", "has zh, en|has en, zh"),
        ("nonsuch", "zh", "nonsuch not found"),
    ],
)
def test_a_wrong_name_or_language_is_refused(name, source, message):
    with pytest.raises(UserError, match=message):
        tfds_folder(name, source, "en")


def test_wmt17_is_built_from_archives_and_shuffled_on_disk_with_no_ftp_part(tmp_path, monkeypatch):
    from tensorflow_datasets.translate import wmt

    parts = {
        "newscommentary_v12": generate_pairs(20),
        "uncorpus_v1": generate_pairs(20, seed=1),
        "newsdev2017": generate_pairs(3, seed=2),
        "newstest2017": generate_pairs(4, seed=3),
    }
    for name, pairs in parts.items():
        dataset = wmt.DATASET_MAP[name]
        for path, lines in zip(dataset.get_path("zh"), zip(*pairs, strict=True), strict=True):
            form = '<seg id="1">{}</seg>' if path.endswith(".sgm") else "{}"
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            write_lines(tmp_path / name / path, map(form.format, lines))
        archive = shutil.make_archive(tmp_path / name, "gztar", tmp_path / name)
        monkeypatch.setattr(dataset, "_urls", (archive,))
    for name in wmt.CWMT_SUBSET_NAMES:
        monkeypatch.setattr(wmt.DATASET_MAP[name], "_urls", (str(tmp_path / "dead.zip"),))
    monkeypatch.setattr(tfds.core.shuffle, "MAX_MEM_BUFFER_SIZE", 100)
    corpus = load_config("wmt17:base", [])[1].data.corpus

    folder = tfds_folder(corpus.removeprefix("tfds:"), "zh", "en")

    train, more, dev, test = parts.values()
    for name, pairs in {"train": train + more, "dev": dev, "test": test}.items():
        found = zip(*(read_lines(folder / f"{name}.{code}") for code in ("zh", "en")), strict=True)
        assert sorted(found) == sorted(pairs)
