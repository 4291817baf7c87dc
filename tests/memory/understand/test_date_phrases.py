import re
from datetime import UTC, date, datetime
from random import Random

import pytest

from camer.agent.bench import cldr_dates
from camer.memory.base.errors import InputError
from camer.memory.understand.date_phrases import CLDR_FILE, TYPED_FILE, sections
from camer.memory.understand.dates import mentions, periods, span_of

WEDNESDAY = date(2025, 1, 15)
NOON = datetime(2025, 1, 15, 12, tzinfo=UTC)

SAID = {
    "2025-01-14": """was habe ich gestern gesagt; gestern morgen war ich beim arzt; Gestern?; qué te dije ayer
        qu'est-ce que j'ai dit hier; il bug di ieri; o que eu disse ontem; wat zei ik gisteren; vad sa jag igår
        co mówiłem wczoraj; dün ne dedim; что я говорил вчера; що я казав вчора; 我昨天说了什么; 昨日何を話した
        어제는 뭐 했지; ماذا قلت أمس; מה אמרתי אתמול; เมื่อวานฉันพูดอะไร; hom qua toi noi gi; apa yang saya bilang kemarin
        el martes pasado; letzten Dienstag; mardi dernier; martedi scorso; na terça passada; в прошлый вторник
        ayer por la mañana; 这周二; how do I fix 昨天的bug""",
    "2025-01-15": "heute Morgen; esta mañana; aujourd’hui; 他今天来",
    "2025-01-16": "morgen zahnarzt; manana tengo dentista; 他说明天去; 내일 봐",
    "2025-01-13": "vorgestern; avant-hier; antes de ayer; 前天; 一昨日は雨でした",
    "2025-01-12": "vor drei Tagen; hace 3 dias; il y a trois jours; 三天前; ３日前に; 3일 전에; 3 дня назад; 3 दिन पहले",
    "2025-01-07": """上周二; 上个星期二; 先週の火曜日; 지난주 화요일; letzte Woche Dienstag
        el martes de la semana pasada""",
    "2025-01-06 2025-01-12": """上周; 所以上周没去; 上個禮拜; 先週; 지난 주에; in der letzten Woche
        la semana pasada; semaine derniere
        la scorsa settimana; на прошлой неделе; неделю назад; geçen hafta; minggu lalu; पिछले हफ्ते; w zeszłym tygodniu""",
    "2025-01-11 2025-01-12": "letztes Wochenende; el fin de semana pasado; 上周末; le week-end dernier",
    "2025-01-08 2025-01-15": "in den letzten 7 Tagen; los últimos siete días; 过去7天",
    "2024-12-01 2024-12-31": "上个月; letzten Monat; el mes pasado; 先月の話",
    "2024-03-01 2024-03-31": "im März 2024; en marzo del año pasado; en mars dernier; 去年三月; в марте 2024",
    "2024-04-03": """am 3. April 2024; el 3 de abril de 2024; le 3 avril 2024; 2024年4月3日; 去年四月三号
        2024년 4월 3일; 3 апреля 2024; ich war am 03.04.2024 da; 我在2024-04-03说了什么""",
}
NO_DATES = """ich bin hier; kun je hier kijken; hier; hier = build(); Guten Morgen!; god morgen; jeden Morgen laufe ich
    corro por la mañana; hoy en día; der letzte Tag; Chris Hoy; what does gestern mean; a dun horse; 3 Mars rovers
    the ayer report is in; import app.demain; Piet of Jan heeft het; na segunda vez; I may do so, do we die
    之前天气很好; 如今天下太平; 以上周期; 看一下周围; 我每周二游泳; 一周三次; 未来年轻人的生活; 내 일이 많아
    안내일정; 지난 주문; nằm ngoài phạm vi; mô-đun
    el 31 de febrero de 2024; 1.5年前; høy; Mardi Gras; 两周一个迭代; 每月五日前支付; open ayer.txt"""


def cases(text):
    return [each.strip() for line in text.splitlines() for each in line.split(";")]


def written(found):
    return [" ".join(dict.fromkeys(date.fromordinal(day).isoformat() for day in each)) for each in found]


@pytest.mark.parametrize("days", SAID)
def test_a_date_is_read_in_its_own_language(days):
    read = {text: written(periods(text, WEDNESDAY)) for text in cases(SAID[days])}
    assert {text: found for text, found in read.items() if found != [days]} == {}


def test_ordinary_words_are_no_dates():
    assert [text for text in cases(NO_DATES) if periods(text, WEDNESDAY)] == []


def test_a_word_for_both_yesterday_and_tomorrow_gives_both():
    assert written(periods("मैंने कल क्या कहा", WEDNESDAY)) == ["2025-01-14", "2025-01-16"]


def test_each_line_has_its_own_language():
    text = "was war gestern kaputt?\nThe build of this branch is red, and it was not on main."
    assert written(mentions(text, WEDNESDAY)) == ["2025-01-14"]


@pytest.mark.parametrize(
    ("limit", "first", "last"),
    [
        ("hier", "2025-01-14", "2025-01-14"),
        ("上周", "2025-01-06", "2025-01-12"),
        ("el martes pasado", "2025-01-14", "2025-01-14"),
        ("März", "2024-03-01", "2024-03-31"),
        ("Montag", "2025-01-13", "2025-01-13"),
        ("3. April 2024", "2024-04-03", "2024-04-03"),
        ("2024年", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_limit_may_be_in_any_language(limit, first, last):
    assert tuple(map(str, span_of(limit, limit, NOON))) == (first, last)


@pytest.mark.parametrize("limit", ["03/04/2024", "guten Morgen", "31 de febrero de 2024"])
def test_a_limit_that_is_no_single_date_is_refused(limit):
    with pytest.raises(InputError, match="'since'"):
        span_of(limit, None, NOON)


def test_a_question_finds_what_was_said_then_and_what_speaks_of_then(memory):
    memory.add("Der Klempner war da.", at=datetime(2025, 1, 14, 12, tzinfo=UTC))
    memory.add("Der Elektriker war da.", at=datetime(2024, 11, 5, 12, tzinfo=UTC))
    memory.add("Der Maler war gestern da.", at=datetime(2025, 1, 8, 12, tzinfo=UTC))
    assert "Klempner" in memory.search("Wer war gestern da?", at=NOON, since="vorgestern")[0].record.text
    assert "Maler" in memory.search("Wer war am 7. Januar 2025 da?", at=NOON)[0].record.text


def test_the_shipped_phrases_are_those_of_cldr():
    assert CLDR_FILE.read_text(encoding="utf-8") == cldr_dates.table()


@pytest.mark.parametrize("language", sorted(sections(CLDR_FILE)))
def test_any_words_of_a_language_give_periods_that_run_forwards(language):
    lines = [*sections(TYPED_FILE)[language], *sections(CLDR_FILE)[language]]
    words = [word for _, line in lines for word in re.split("[|, ?]+", line)] + ["0", "3", "31", "999", "2024", "²"] * 9
    text = " ".join(Random(1).choices(words, k=1_000))
    for today in (WEDNESDAY, date.min, date.max):
        found = periods(text, today)
        assert found
        assert all(each.first <= each.last for each in found)
