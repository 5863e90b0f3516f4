"""A tool loop on the official client: proxy-agent.py BASE_URL openai-chat|openai-responses true|false"""

import json
import sys

from openai import DefaultHttpxClient, OpenAI

base_url, api, stream = sys.argv[1:]
client = OpenAI(base_url=base_url, api_key="sk-test", max_retries=0, http_client=DefaultHttpxClient(trust_env=False))
history = [{"role": "user", "content": "Read the files."}]
tool = {"name": "read", "parameters": {"type": "object", "properties": {"path": {"type": "string"}}}}


def run(name, arguments):
    assert name == "read", f"{name} is not this agent's tool"
    path = json.loads(arguments)["path"]
    return "\n".join(f"{path}:{line}: the value of item_{line} was checked again" for line in range(40))


def chat_step():
    body = dict(model="mock", messages=history, tools=[{"type": "function", "function": tool}])
    if stream == "true":
        with client.chat.completions.stream(**body) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = client.chat.completions.create(**body).choices[0].message
    history.append(message)
    for call in message.tool_calls or []:
        result = run(call.function.name, call.function.arguments)
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None if message.tool_calls else message.content


def responses_step():
    body = dict(model="mock", input=history, store=False, tools=[{"type": "function", "strict": False, **tool}])
    if stream == "true":
        with client.responses.stream(**body) as events:
            response = events.get_final_response()
    else:
        response = client.responses.create(**body)
    history.extend(response.output)
    calls = [item for item in response.output if item.type == "function_call"]
    for call in calls:
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": run(call.name, call.arguments)})
    return None if calls else response.output_text


step = chat_step if api == "openai-chat" else responses_step
while (answer := step()) is None:
    pass
print(answer)
