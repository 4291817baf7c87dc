import pytest
from provider import Say

from camer.agent.models.model import load_litellm
from camer.agent.models.prices import catalogue_rates

MODELS = ["claude-sonnet-4-5", "claude-haiku-5-5", "gpt-4o-mini", "gpt-5.4", "gpt-5.6", "gemini/gemini-2.5-pro"]


@pytest.mark.parametrize("model", [*MODELS, "dashscope/qwen-flash"])
def test_a_call_costs_what_litellm_says_on_both_sides_of_each_tier(model):
    litellm = load_litellm()
    rates = catalogue_rates(litellm.get_model_info(model))
    written = 2_000 if rates.write_price else 0
    for prompt in (10_000, *(edge + past for edge in (100_000, 200_000, 256_000, 272_000) for past in (0, 1))):
        details = {"cached_tokens": 5_000, "cache_write_tokens": written}
        usage = litellm.Usage(prompt_tokens=prompt, completion_tokens=700, prompt_tokens_details=details)
        expected = sum(litellm.cost_per_token(model, prompt, 700, usage_object=usage))
        assert float(rates.cost(prompt, 5_000, 700, written)) == pytest.approx(expected), prompt


def test_a_cache_write_is_booked_at_its_own_price(camer, provider, configure):
    configure(prices={"openai/gpt-4o-mini": {"input": 4, "output": 10, "cached": 1, "cache_write": 5}})
    details = {"cached_tokens": 300, "cache_write_tokens": 600}
    provider.script(
        Say("Hi.", usage={"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": details})
    )
    camer("ask", "Hello.")
    total = camer("cost", "--json").json
    assert (total["cache_write_tokens"], total["cost_usd"]) == (600, 0.0047)


def test_a_limit_allows_for_writing_the_prompt_to_the_cache(camer, provider, configure):
    configure(prices={"openai/gpt-4o-mini": {"input": 1, "output": 1, "cache_write": 100}})
    camer("ask", "Hello.", "--max-cost", 0.01)
    assert "cost limit" in camer("ask", "Hello. " * 600, "--max-cost", 0.01, code=3).err
