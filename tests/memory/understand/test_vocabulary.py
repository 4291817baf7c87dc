import json
from functools import cache

import pytest
from hypothesis import assume, given, settings, strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from camer.memory import MemorySettings
from camer.memory.understand import onnx_export
from camer.memory.understand.vocabulary import IndexedTokenizer, write_index

SAMPLES = (
    "I'm allergic to peanuts, and the internationalisation of parse_args() failed with ENOENT in src/main.c:1204.",
    "Die Donaudampfschifffahrtsgesellschaft grüßt. Où est la GARE? ¿Mañana? Tiếng Việt rất hay. İstanbul'da",
    "我对花生过敏。東京に住んでいます、ｶﾀｶﾅ。저는 서울에 살아요. ฉันแพ้ถั่วลิสง",
    "Я живу в достопримечательном Осло. Καλημέρα. أنا أعيش في القاهرة. אני גר בחיפה. मैं दिल्ली में रहता हूँ। தமிழ்",
    "🐝👩‍👩‍👧 ﬁ ① e\u0301 \x00 \t\r\n" + " " * 40 + "=" * 90 + ' \\ "q" ▁ \u200b',
)
PARTS = st.builds(
    lambda text, start, length: text[start : start + length], *map(st.sampled_from, (SAMPLES, range(110), range(90)))
)
TEXTS = st.lists(st.lists(PARTS | st.text(max_size=8), max_size=5).map("".join), min_size=1, max_size=3)


def trained(kind):
    if kind == "merges":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
        trainer = trainers.BpeTrainer(vocab_size=700, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    else:
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="<unk>", special_tokens=["<unk>"])
    tokenizer.train_from_iterator(
        [text[start:].replace("\0", "") for text in SAMPLES for start in range(0, 60, 7)], trainer
    )
    tokenizer.add_special_tokens(["<s>"])
    start = [("<s>", tokenizer.token_to_id("<s>"))]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A <s>", special_tokens=start)
    tokenizer.enable_truncation(120)
    return Tokenizer.from_str(tokenizer.to_str())


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Returns a whole tokenizer and its indexed form."""

    @cache
    def of(kind):
        if kind == "default":
            folder = onnx_export.export_folder(MemorySettings().wanted_model)
            whole = Tokenizer.from_file(str(folder / onnx_export.TOKENIZER))
            return whole, IndexedTokenizer(str(folder / onnx_export.VOCABULARY))
        write_index((whole := trained(kind)).to_str(), file := tmp_path_factory.mktemp("a #folder?") / "index.db")
        return whole, IndexedTokenizer(str(file))

    return of


@pytest.mark.parametrize("kind", ["merges", "scores", *["default"] * ("L6" not in MemorySettings().wanted_model)])
@settings(max_examples=200)
@given(texts=TEXTS)
def test_the_index_splits_texts_as_the_whole_tokenizer_does(pair, kind, texts):
    whole, indexed = pair(kind)
    pieces = indexed.pieces(texts)
    assume(pieces or all(text.isprintable() for text in texts))  # granite lacks some control characters
    assert pieces == [each.ids for each in whole.encode_batch(texts)]


@pytest.mark.parametrize("kind", ["merges", "scores"])
def test_a_text_with_a_special_token_is_left_to_the_whole_tokenizer(pair, kind):
    assert pair(kind)[1].pieces(["plain", "struck <s> out"]) is None


def test_a_letter_that_the_vocabulary_lacks_is_left_to_the_whole_tokenizer(tmp_path):
    write_index(Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")])).to_str(), tmp_path / "index.db")
    indexed = IndexedTokenizer(str(tmp_path / "index.db"))
    assert (indexed.pieces(["aba"]), indexed.pieces(["axb"])) == ([[2, 0]], None)


@pytest.mark.parametrize("change", [{"type": "WordPiece"}, {"byte_fallback": True}, {"end_of_word_suffix": "</w>"}])
def test_a_vocabulary_whose_pieces_are_not_parts_of_the_text_gets_no_index(pair, tmp_path, change):
    whole = json.loads(pair("merges")[0].to_str())
    write_index(json.dumps(whole | {"model": whole["model"] | change}), tmp_path / "index.db")
    assert not (tmp_path / "index.db").exists()
