import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer
from rouge_score.tokenize import tokenize

from genevals.text.sentences import sentences
from genevals.text.stemming import stem
from genevals.text.tokens import count_words, script, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cafe\u0301, CAFÉ!", "café café"),
        ("Да, хорошо", "да хорошо"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("مَرْحَبًا بك", "مَرْحَبًا بك"),
        ("用GPT4写。", "用 gpt4 写"),
        ("コーヒーを", "コ ー ヒ ー を"),
        ("สวัสดี", "ส วั ส ดี"),
        ("안녕 세상", "안녕 세상"),
        ("Stra\u00adße ＡＢ１ İzmir ❤️", "strasse ab1 izmir"),
    ],
)
def test_words_in_every_script(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(codec="ascii")))
def test_ascii_words_are_those_of_rouge_score_on_both_paths(text):
    assert words(text) == tokenize(text, None) == words(text + " é")[:-1]


@pytest.mark.parametrize(("text", "count"), [("- Don't e-mail 3.5 — ever—ok", 5), ("你好，world", 3), (" \n", 0)])
def test_words_are_counted_as_people_count(text, count):
    assert count_words(text) == count


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("请重启VPN。", "chinese"),
        ("再起動してください", "unspaced"),
        ("สวัสดี", "unspaced"),
        ("Café 北 is open", "spaced"),
    ],
)
def test_script(text, kind):
    assert script(text) == kind


def test_stems_are_those_of_nltk_on_piled_up_suffixes():
    parts = re.findall(r"\w+", "s ies ed ied eed ing y alli ational logi e ll ion t a b ness fulli iti ement iz sses w")
    rng = random.Random(0)
    made = {"".join(rng.choices(parts, k=rng.randint(2, 4))) for _ in range(20_000)} | {"skies", "dying", "news"}
    porter = PorterStemmer()
    assert [word for word in made if len(word) > 3 and stem(word) != porter.stem(word)] == []


def test_stems_are_those_of_nltk_on_real_words(data):
    files = ("summeval/documents.jsonl", "expertqa/answers.jsonl")
    vocabulary = {word for name in files for word in re.findall("[a-z]{4,}", (data / name).read_text("utf-8").lower())}
    porter = PorterStemmer()
    assert len(vocabulary) > 15_000
    assert [word for word in vocabulary if stem(word) != porter.stem(word)] == []


@pytest.mark.parametrize(
    "marked",
    [
        "Rain fell.| Did it?| Yes!",
        "Dr. J. Smith came at 5 p.m. on Jan. 5.| It cost $3.50, e.g. at example.com today.",
        "She lives in the U.S.| The U.S. Army does too.",
        'He said "Stop!" and left.| "Why?"| Well... nobody knows.',
        "It works.[1]| So does this. [2][3]| And this [4].",
        "# Steps|\n1. Open it.|\n2. Close it|\n- a bullet|\n\nnext paragraph",
        "A line that was\nwrapped.| all lower case.| still splits.",
        "I said no.| Plan B.| It is No. 5.",
        "你好。|好吗？|「好！」|यह है।| ठीक",
        "42.",
    ],
)
def test_sentences(marked):
    assert [each.text for each in sentences(marked.replace("|", ""))] == [part.strip() for part in marked.split("|")]


@given(st.text('aA1. !?\n"[]。-') | st.text())
def test_sentences_lose_no_letter_and_keep_their_spans(text):
    found = sentences(text)
    assert all(text[each.start : each.end] == each.text == each.text.strip() for each in found)
    assert re.findall(r"[^\W_]", "".join(each.text for each in found)) == re.findall(r"[^\W_]", text)
