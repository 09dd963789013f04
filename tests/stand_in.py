"""A translator that works word by word from a dictionary, and errs as weak networks do.

It stands in for the search alone, so that tests of text handling can state exact results.
"""

import re
import string
from dataclasses import replace
from functools import cache

import numpy as np

from jaxmt.inference.decoder import Decoder
from jaxmt.search.candidates import Candidate
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import PLACEHOLDERS
from tests import tiny

ENTRIES = """
    我=I 他=he 她=she 你好=hello 再见=goodbye 喜欢=like 猫=cats 狗=dogs 住在=live-in 号房间=room
    服用=take 毫克=mg 花了=spent 元=yuan 共=total 生于=born 有=have 本书=books 涨了=rose 第=number
    章=chapter 买了=bought 在=at 工作=work 打开=open 安装=install 看=see 用=use 和=and 无法=cannot
    读取=read 块=block 文件=file 保存=save 面积=area 杯=cups 个=pieces 来了=came 走了=left 说=says
    走吧=go 价格是=price 注意=note 等待=wait 秒=seconds 见了=met 你=you 产品=product 服务=service
    服务员=waiter 说话=talks 认识=know 是=is 鲁迅著=by-Lu-Xun 合著=co-written 乾清宫=palace 折=off
    亿=million 万=million 千=billion 朴=Park 。=. ，=, ！=! ？=? ：=:
"""
CHINESE = dict(entry.split("=") for entry in ENTRIES.split())
ENGLISH = {english: chinese for chinese, english in CHINESE.items()}
ALPHABET = dict.fromkeys(
    f"{ENTRIES}{string.printable}零一二三四五六七八九十百千万亿年月日号多了的“”"
)


@cache
def model(source="zh", placeholders=True, **target_settings):
    """A model of single characters, whose weights are never used."""
    entries = (*PLACEHOLDERS * placeholders, *ALPHABET)
    read, written = (
        Pipeline(code, "characters", code == source, entries, code == "zh", False, placeholders)
        for code in (("zh", "en") if source == "zh" else ("en", "zh"))
    )
    blank = tiny.model(words=entries)
    written = replace(written, **target_settings)
    return replace(blank, sources=(read,), target=written, source_limit=60)


def word_by_word(text, to_english):
    """Each word written, with the stretch of `text` that it stands for.

    A placeholder is copied, the last digit of a number is wrong, and any other word becomes Tom.
    """
    known = {
        key.translate(str.maketrans("，！？：", ",!?:")): value for key, value in CHINESE.items()
    }
    known = known if to_english else ENGLISH
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    boundary = "" if to_english else r"(?![a-z](?<=[a-z]{2}))"
    pattern = (
        rf"(?P<known>(?i:{longest_first}){boundary})|(?P<number>[0-9]+(?:\.[0-9]+)?)|[A-Za-z]+|\S"
    )
    for match in re.finditer(pattern, text):
        word = match[0]
        if match["known"]:
            word = known.get(word) or known.get(word.lower()) or known[word.capitalize()]
        elif match["number"]:
            word = word[:-1] + str((int(word[-1]) + 7) % 10)
        elif word not in PLACEHOLDERS and word not in ".()%“”":
            word = "Tom" if to_english else "朴"
        yield word, match.span()


def install(monkeypatch, source="zh", variants=lambda words: [words]):
    """Have every `Decoder` search by the dictionary. `variants` makes the beam of its words."""
    target, maps = model(source).target, {}

    def search(decoder, sources, config, batch_size, n, scored):
        [read], found = decoder.sources, []
        vocabulary = replace(target, entries=read.entries).vocabulary
        for ids in (sources[0][line] for line in range(len(sources[0]))):
            text = "".join(token[0] for token in read.vocabulary.tokens(ids))
            found.append([])
            for rank, words in enumerate(variants([*word_by_word(text, source == "zh")])[:n]):
                characters, rows = [], []
                for word, (start, end) in words:
                    space = " " * (source == "zh" and word not in ".,!?:" and bool(characters))
                    row = np.isin(np.arange(len(ids) + 1), range(start, end)) / max(end - start, 1)
                    characters += space + word
                    rows += [row] * len(space + word)
                written = vocabulary.ids(characters)
                maps[str([ids, written])] = np.array([*rows, np.eye(len(ids) + 1)[-1]])
                found[-1].append(Candidate(written, -1.0 - rank, False))
        return found

    def attention(decoder, sources, targets):
        return [(maps[str(list(pair))], None) for pair in zip(sources[0], targets, strict=True)]

    monkeypatch.setattr(Decoder, "search", search)
    monkeypatch.setattr(Decoder, "attention", attention)
    monkeypatch.setattr(Decoder, "compile", lambda *arguments: None)
