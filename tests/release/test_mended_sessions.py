"""Sessions that release 05ea271 imported are read anew. fixtures/05ea271/make_agents.py made them."""

import shutil
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures") / "05ea271"


def test_a_second_import_mends_who_said_what_and_brings_nothing_back(camer, store):
    store.parent.mkdir()
    shutil.copyfile(FIXTURES / "agents.db", store)
    files = [FIXTURES / f"{client}.jsonl" for client in ("claude-code", "codex", "gemini")]
    before = camer("memory", "export", "--full").out
    assert before.count("walrus") > 3 and "Implement the following plan" in before
    first, second = (camer("memory", "import", *files, "--json").json for _ in range(2))
    assert (first["mended"], second["mended"], second["messages"]) == (4, 0, 0)

    said = [(each["speaker"], each["text"]) for each in camer("memory", "list", "--json").json]
    assert len(said) == len(set(said))
    assert {text for speaker, text in said if speaker == "user"} == {
        "move billing to the new queue",
        "no, leave the invoices table alone",
        "rename this constant to something clearer",
        "check @rates.csv for gaps",
    }
    assert ("assistant", "# Billing queue\n\nAlways drain ledger_jobs from one worker.") in said
    assert ("tool", "Changed billing/worker.py.") in said
    everything = camer("memory", "export", "--full").out.lower()
    assert not [each for each in ("pelican", "heron", "stoat", "vole", "walrus") if each in everything]
    assert "ledger_jobs" not in camer("memory", "profile").out
