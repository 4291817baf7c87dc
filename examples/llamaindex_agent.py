"""A LlamaIndex agent with camer's memory. Run it twice:

pip install 'camer[llamaindex]' llama-index-llms-openai
python llamaindex_agent.py "My dog is called Biscuit."
python llamaindex_agent.py "What is my dog called?"
"""

import asyncio
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI

from camer.agent.adapters.llamaindex import camer_memory


async def main() -> None:
    agent = FunctionAgent(llm=OpenAI(model="gpt-4o-mini"))
    print(await agent.run(sys.argv[1], memory=camer_memory()))


asyncio.run(main())
