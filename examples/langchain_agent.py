"""A LangChain agent with camer's memory. Run it twice:

pip install 'camer[langchain]' langchain-openai
python langchain_agent.py "My dog is called Biscuit."
python langchain_agent.py "What is my dog called?"
"""

import sys

from langchain.agents import create_agent

from camer.agent.adapters.langchain import CamerMiddleware, CamerRetriever

agent = create_agent("openai:gpt-4o-mini", middleware=[CamerMiddleware()])
result = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
print(result["messages"][-1].text)

for document in CamerRetriever(k=3).invoke(sys.argv[1]):
    print(f"  memory {document.id}: {document.page_content}")
