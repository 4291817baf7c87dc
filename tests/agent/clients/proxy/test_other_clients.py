import numpy as np
import openai
import pytest
from serving import served


def test_embeddings_come_from_the_memorys_own_model_at_no_cost(provider, memory):
    texts = ["I keep bees.", "The boiler is in the loft."]
    with served() as proxy:
        embed = proxy.client().embeddings.create
        for form in ({}, {"encoding_format": "float"}):
            vectors = [each.embedding for each in embed(model="camer", input=texts, **form).data]
            assert np.allclose(vectors, memory.embedder.embed(texts), atol=1e-6)
        with pytest.raises(openai.NotFoundError, match="serve_models"):
            embed(model="text-embedding-3-small", input=texts)
        with pytest.raises(openai.BadRequestError, match="384"):
            embed(model="camer", input=texts, dimensions=256)
    assert (provider.requests, len(memory)) == ([], 0)


def test_a_served_models_embeddings_are_relayed_and_booked(provider, camer):
    with served(serve_models=["openai/text-embedding-3-small"]) as proxy:
        reply = proxy.client().embeddings.create(model="text-embedding-3-small", input="bees")
    assert (reply.data[0].embedding, reply.usage.prompt_tokens) == ([4, 0.5], 1_000)
    assert camer("cost", "--json").json["cost_usd"] == pytest.approx(0.00002)


def test_only_the_listed_pages_and_host_names_may_call(provider):
    page = "https://chat.example.org"
    with served(serve_origins=["https://Chat.example.org/", "camer.internal"]) as proxy:
        asked = [{"Origin": page}, {"Host": "camer.internal:8765"}]
        asked += [{"Origin": f"{page}.evil.example"}, {"Origin": "camer.internal"}, {"Host": "chat.example.org"}]
        replies = [proxy.http.get("/models", headers=headers) for headers in asked]
    assert [each.status_code for each in replies] == [200, 200, 403, 403, 403]
    assert [each.headers.get("access-control-allow-origin") for each in replies] == [page, None, None, None, None]


def test_a_listed_page_needs_a_token_for_all_but_its_preflight(provider):
    page = {"Origin": "https://chat.example.org"}
    with served(serve_origins=[page["Origin"]], serve_tokens={"token-a": "ana"}) as proxy:
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert proxy.http.options("/chat/completions", headers=page | asking).status_code == 200
        assert proxy.http.get("/models", headers=page).status_code == 401


def test_every_page_cannot_be_let_in_at_once(camer):
    assert "no *" in camer("config", "set", "serve_origins", "*", code=2).err
