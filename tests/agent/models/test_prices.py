import pytest
from provider import Say

from camer.agent.models.model import _counts, load_litellm
from camer.agent.models.prices import catalogue_rates
from camer.agent.models.reply import counts_of_iterations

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


def test_a_write_to_the_hourly_cache_costs_what_litellm_says():
    litellm, lifetimes = load_litellm(), {"ephemeral_5m_input_tokens": 1_000, "ephemeral_1h_input_tokens": 7_000}
    reported = {
        "input_tokens": 500,
        "output_tokens": 9,
        "cache_creation_input_tokens": 8_000,
        "cache_creation": lifetimes,
    }
    usage = litellm.AnthropicConfig().calculate_usage(reported, None)
    rates = catalogue_rates(litellm.get_model_info("claude-sonnet-4-5"))
    expected = sum(litellm.cost_per_token("claude-sonnet-4-5", 8_500, 9, usage_object=usage))
    for counts in (_counts(usage), counts_of_iterations([reported]).iterations[0]):
        cost = rates.cost(counts.prompt, counts.cached, counts.completion, counts.cache_write, counts.hourly_write)
        assert float(cost) == pytest.approx(expected)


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
