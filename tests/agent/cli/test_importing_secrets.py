import json
from pathlib import Path

KEY = "sk-" + "q7Zr2LxW9vKd4TnB8mYc3HpJ6sFa1GeU"


def test_an_imported_secret_is_masked_counted_and_not_added_twice(camer):
    Path("chat.json").write_text(json.dumps([{"role": "user", "content": f"The deploy key is {KEY}"}]))
    first, second = (camer("memory", "import", "chat.json", "--json").json for _ in range(2))
    assert (first["messages"], first["masked"], second["messages"]) == (1, 1, 0)
    (record,) = camer("memory", "list", "--json").json
    assert KEY not in record["text"]
