import json

import pytest
from provider import call
from serving import MODEL, served

from camer.agent.bench.filler import filler
from camer.memory.store.transcript import TranscriptTable

QUESTION, ANSWER = "How do I prune a pear tree?", "Cut out crossing branches in late winter,\nand keep the centre open."


@pytest.fixture
def proxy(provider, store):
    with served() as server:
        yield server


def send(proxy, messages, **more):
    return proxy.client().chat.completions.create(model=MODEL, messages=messages, **more).choices[0].message


def alternating(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def sessions(camer):
    names = [each["name"] for each in camer("sessions", "--json").json]
    return sorted([turn["text"] for turn in camer("sessions", "show", name, "--json").json["turns"]] for name in names)


def test_a_conversation_that_fits_arrives_as_it_was_sent_and_a_longer_one_folds(proxy, provider):
    replies = [f"Reply {number}:" + " la" * 1_200 for number in range(16)]
    history = [text for pair in zip(filler(16), replies, strict=True) for text in pair]
    system = {"role": "system", "content": "Be terse."}
    send(proxy, fitting := [system, *alternating(*history[:24], "What next?")])
    assert provider.requests[-1]["messages"][:-1] == fitting[:-1]
    send(proxy, longer := [system, *alternating(*history, "And then?")])
    sent = provider.requests[-1]["messages"]
    assert (sent[0], sent[-15:-1], len(sent) < 24) == (system, longer[-15:-1], True)
    assert history[0][:30] in sent[1]["content"]


def test_a_clients_preamble_is_neither_dropped_nor_remembered(provider, camer):
    reminder = (
        "To change a file, reply with a block that has its path, the old lines and the new lines, and nothing else."
    )
    preamble = [
        {"role": "system", "content": f"You edit code.\n\n{reminder}"},
        *alternating("Change hello() to greet().", "Here is the change to hello.py."),
        *alternating("I switched to a new code base. Please don't consider the above files.", "Ok."),
        *alternating(
            "Here are summaries of some files present in my git repository.\nzoo.py: feed()", "Ok, I won't edit those."
        ),
    ]
    files = alternating("These are open:\nzoo.py\n```\ndef feed(): ...\n```", "Okay, I will change only those.")
    history = []
    with served(recent_tokens=10) as proxy:
        for text in filler(3):
            reply = send(proxy, [*preamble, *alternating(*history), *files, *alternating(f"{text}\n\n{reminder}")])
            history += [text, reply.content]
    sent = provider.requests[-1]["messages"]
    assert sent[:-1] == [*preamble, *alternating(*history[2:4]), *files]
    assert sessions(camer) == [history]


@pytest.mark.parametrize(
    "text",
    [
        f"Name this chat in 3 words.\n<log>\nUSER: {QUESTION}\nASSISTANT: {ANSWER}\n</log>",
        f"Titel für: {json.dumps([QUESTION, ANSWER])}",
        "### Task:\nMake search queries.\n<chat_history>\nUSER: Something not sent yet\n</chat_history>",
        f"Given the following... please reply with a title. {ANSWER}",
    ],
)
def test_a_side_request_is_passed_on_untouched_and_leaves_no_trace_but_its_cost(proxy, provider, camer, text):
    camer("memory", "pin", "Answer in French.")
    provider.script(ANSWER)
    proxy.say(QUESTION)
    proxy.say(text)
    assert provider.requests[-1]["messages"] == alternating(text)
    assert sessions(camer) == [[QUESTION, ANSWER]]
    assert (camer("memory", "stats", "--json").json["clock"], camer("cost", "--json").json["calls"]) == (1, 2)


@pytest.mark.parametrize(
    "text",
    [
        f"Someone told me this. Is it right?\n\n{ANSWER}",
        f"{QUESTION} Mine is forty years old.",
        "### Task:\nAnswer from the context.\n<context>Pears.</context>\nWhen do pears flower?",
    ],
)
def test_in_doubt_it_is_the_users_message(proxy, provider, camer, text):
    provider.script(ANSWER)
    proxy.say(QUESTION)
    proxy.say(text)
    assert [text, "Noted."] in sessions(camer)


@pytest.mark.parametrize("header", [{"X-Camer-Save": "False"}, {"X-Camer-Task": "title_generation"}])
def test_a_header_says_that_a_request_is_not_to_be_saved(proxy, provider, camer, header):
    camer("memory", "add", "My dog is called Biscuit.")
    proxy.say("I have a cat.", "Nice.", "What is my dog called?", extra_headers=header)
    assert ("Biscuit" in provider.prompt(), sessions(camer)) == (False, [])


@pytest.mark.contract
@pytest.mark.parametrize("greetings", [("Hello!", "Hey!"), ("Hello!", "Hello!")])
def test_two_chats_that_open_alike_are_two_sessions(proxy, provider, camer, greetings):
    provider.script(*greetings)
    chats = [["hi", proxy.say("hi").choices[0].message.content] for _ in greetings]
    for texts in (("I keep bees.", "I row boats."), ("go on", "go on"), ("Honey?", "Oars?")):
        for chat, text in zip(chats, texts, strict=True):
            chat += [text, proxy.say(*chat, text).choices[0].message.content]
    assert sessions(camer) == sorted(chats)


def test_a_clients_chat_id_names_the_session(proxy, camer):
    for chat in ("a1", "b2", "{{CHAT_ID}}"):
        proxy.say("hi", extra_headers={"X-OpenWebUI-Chat-Id": chat})
    assert sorted(each["name"][:6] for each in camer("sessions", "--json").json) == ["a1", "b2", "proxy-"]


def test_history_that_was_seen_is_not_looked_up_again(proxy, monkeypatch):
    history = [*filler(60)]
    proxy.say(*history, "What next?")
    looked_up, count_seen = [], TranscriptTable.count_seen
    monkeypatch.setattr(
        TranscriptTable, "count_seen", lambda table, some: looked_up.extend(some) or count_seen(table, some)
    )
    proxy.say(*history, "What next?", "Noted.", "Told elsewhere.", "Indeed so.", "And then?")
    assert len(set(looked_up)) == 2


def test_every_call_of_a_tool_loop_starts_alike_until_a_memory_is_forgotten(proxy, provider, camer):
    camer("memory", "add", "My dog is called Biscuit.")
    messages = alternating("Book a vet for my dog.")
    for change in (("add", "My dog needs a vet for his paw."), ("forget", 1, "-y"), ("list",)):
        provider.script(call("book"))
        reply = send(proxy, messages)
        messages += [reply.model_dump(exclude_none=True), {"role": "tool", "tool_call_id": "call_0", "content": "ok"}]
        camer("memory", *change)
    first, second, third = (request["messages"][0]["content"] for request in provider.requests)
    assert (first == second, "Biscuit" in second, "Biscuit" in third) == (True, True, False)
    assert len(sessions(camer)) == 1
