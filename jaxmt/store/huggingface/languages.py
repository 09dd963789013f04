"""Choosing a pretrained model's languages, and the tags by which each family knows them."""

import re
from dataclasses import replace
from typing import Any

from jaxmt.errors import UserError
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.pretrained import BOS_TAG, control
from jaxmt.text.script import primary_code

# These follow the pieces in this order, which the tokenisers' files need not record.
M2M100_TAGS = [
    f"__{code}__"
    for code in """af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy
    ga gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk
    ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl
    tn tr uk ur uz vi wo xh yi yo zh zu""".split()  # noqa: SIM905
]
MBART_TAGS = """ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR
    lt_LT lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL
    hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH
    tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI""".split()  # noqa: SIM905

_TAG = re.compile(r"__[a-z]{2,3}__|[a-z]{2}_[A-Z]{2}|[a-z]{3}_[A-Z][a-z]{3}")
_SPELLINGS = {
    "zh": ["cmn_Hans", "zho_Hans", "zh_CN", "cmn", "zho"],
    "zh_Hant": ["cmn_Hant", "zho_Hant"],
    "en": ["eng_Latn", "en_XX", "eng"],
}


def for_languages(model: Model, name: str, languages: tuple[str, str] | None) -> Model:
    """The model set to translate between two languages, by default those that its files name."""
    [source], target = model.sources, model.target
    shape: Any = model.architecture
    forced, own = shape.forced_token, (source.language, target.language)
    if shape.positions == "marian":
        languages = languages or own
        tag = _marian_tag(source, languages, own, name)
    elif shape.norm == "post":  # BART, which knows one language
        languages, tag = languages or own, BOS_TAG
    else:
        if forced is not None and (default := _TAG.search(target.vocabulary.tokens([forced])[0])):
            own = source.language, default[0].strip("_")
        languages = languages or own
        tag, target_tag = (_required_tag(source, code, name) for code in languages)
        [forced] = target.vocabulary.ids([target_tag])
    decode, count = model.decode, int(forced is not None)
    assert decode.max_length is not None
    return replace(
        model,
        architecture=replace(shape, forced_token=forced),
        sources=(replace(_in_language(source, languages[0]), tag=tag),),
        target=_in_language(target, languages[1]),
        decode=replace(
            decode,
            prefix=(forced,) * count,
            min_length=max(0, decode.min_length - count),
            max_length=decode.max_length - count,
        ),
    )


def _marian_tag(source: Pipeline, wanted: tuple[str, str], own: tuple[str, str], name: str) -> str:
    """The target's tag, with which the source of a model of several targets begins."""
    asked, has = ([*map(primary_code, pair)] for pair in (wanted, own))
    # A model's own code may stand for a group of languages, as "zho" does for its dialects.
    several = has[1] != "en" and any(e.startswith(control(">>")[:-1]) for e in source.entries)
    fixed = [0] if several else [0, 1]
    if any(has[side] in ("zh", "en") and asked[side] != has[side] for side in fixed):
        raise UserError(f"{name} translates {'-'.join(own)}, not {'-'.join(wanted)}.")
    if not several:
        return ""
    is_named = wanted != own or _tag(source, wanted[1])
    return _required_tag(source, wanted[1] if is_named else "", name)


def _tag(pipeline: Pipeline, code: str) -> str:
    """The entry that stands for a language, or "" if there is none."""
    usual = "zh" if code in ("zho", "zh_Hans") else code
    spellings = [*_SPELLINGS.get(usual, []), code, *(t for t in MBART_TAGS if t[:2] == code)]
    entries = (
        control(form.format(one)) for one in spellings for form in (">>{}<<", "__{}__", "{}")
    )
    return next((entry for entry in entries if entry in pipeline.vocabulary), "")


def _required_tag(pipeline: Pipeline, code: str, name: str) -> str:
    if not code:
        raise UserError(f"{name} knows many languages, so name two, as in {name}:zh-en.")
    if not (tag := _tag(pipeline, code)):
        raise UserError(f"{name} has no language {code!r}; use zh, en or one of its own tags.")
    return tag


def _in_language(pipeline: Pipeline, code: str) -> Pipeline:
    language = primary_code(code)
    return replace(pipeline, language=language, chinese=language in ("zh", "yue"))
