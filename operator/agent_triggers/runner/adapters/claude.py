"""Claude Code, through the Claude Agent SDK."""

import json
import os
from collections import deque
from typing import Any

import claude_agent_sdk as sdk

from agent_triggers.api.errors import UserError
from agent_triggers.api.protocol import PROJECT_DIR, STATE_DIR, Reason, Result
from agent_triggers.runner.adapters.base import Adapter, Setting

_SERVER = "trigger"
# Always named: the default set has schedulers and monitors of its own, which die with the pod.
_READ_TOOLS = ["Read", "Glob", "Grep", "Bash"]
_WRITE_TOOLS = ["Write", "Edit", "NotebookEdit"]
_ALLOWED_READ_ONLY = [
    f"mcp__{_SERVER}",
    "Bash(kubectl-trigger complete:*)",
    f"Edit(/{STATE_DIR}/**)",
]
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "5",  # about 20 s; by default a dead API costs three minutes
}
_COMPLETE = {
    "type": "object",
    "properties": {
        "summary": {"type": "string", "description": "The outcome, in a few sentences."},
        "needs_attention": {"type": "boolean", "description": "True only if a person must act."},
    },
    "required": ["summary"],
}
_REJECTED = Result(Reason.AUTHENTICATION_FAILED, "The model's provider rejected the API key.")


class ClaudeCode:
    can_remind = True

    def __init__(self, setting: Setting) -> None:
        self._setting, self._transcript = setting, setting.transcript
        self._client: sdk.ClaudeSDKClient | None = None
        self._stderr: deque[str] = deque(maxlen=10)
        self._responses: set[str | None] = set()
        self._rejected = False
        assignment = setting.assignment
        # Not in the system prompt, which a resumed conversation keeps from its first run.
        self.opening = f"<run>\n{assignment.context}\n</run>\n\n{assignment.prompt}"
        self.answer = ""
        self.usage: dict[str, float] | None = None

    def _options(self) -> sdk.ClaudeAgentOptions:
        assignment, writes = self._setting.assignment, self._setting.assignment.writes
        tool = sdk.tool("complete", "Report this run's outcome. Call it once, last.", _COMPLETE)
        # A key that was saved with `echo` ends in a line break, which no header may hold.
        key = {"ANTHROPIC_API_KEY": os.environ["ANTHROPIC_API_KEY"].strip()}
        return sdk.ClaudeAgentOptions(
            cwd=PROJECT_DIR,
            add_dirs=[STATE_DIR],
            env={name: os.environ.get(name, value) for name, value in _ENVIRONMENT.items()} | key,
            model=self._setting.launch.model,
            system_prompt={
                "type": "preset",
                "preset": "claude_code",
                "append": assignment.contract,
            },
            tools=_READ_TOOLS + _WRITE_TOOLS if writes else _READ_TOOLS,
            permission_mode="bypassPermissions" if writes else "dontAsk",
            allowed_tools=_ALLOWED_READ_ONLY,
            mcp_servers={_SERVER: sdk.create_sdk_mcp_server(_SERVER, tools=[tool(self._complete)])},
            # A repository's own hooks, settings, skills and MCP servers never load.
            setting_sources=[],
            strict_mcp_config=True,
            skills=[],
            verbatim_prompts=True,  # or @/path in a prompt would inline that file
            max_buffer_size=64 * 1024 * 1024,
            stderr=self._stderr.append,
        )

    async def _complete(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            attention = arguments.get("needs_attention", False)
            await self._setting.reports.submit(arguments["summary"], attention)
        except UserError as error:
            return {"content": [{"type": "text", "text": str(error)}], "is_error": True}
        return {"content": [{"type": "text", "text": "Reported. You can stop now."}]}

    async def ask(self, prompt: str) -> Result | None:
        self._transcript.write("prompt", prompt)
        try:
            if self._client is None:
                os.environ["CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK"] = "1"  # it starts the CLI twice
                self._client = sdk.ClaudeSDKClient(self._options())
                await self._client.connect()
            await self._client.query(prompt)
            async for message in self._client.receive_response():
                if isinstance(message, sdk.ResultMessage):
                    return self._conclude(message)
                await self._record(message)
        except sdk.ClaudeSDKError as error:
            self._stderr.appendleft(str(error))
        return Result(Reason.AGENT_FAILED, f"Claude Code stopped: {' '.join(self._stderr)}")

    async def _record(self, message: sdk.Message) -> None:
        if isinstance(message, sdk.SystemMessage) and message.subtype == "api_retry":
            status = message.data.get("error_status")
            self._transcript.write("note", f"The model's API failed ({status or 'no answer'}).")
            if status == 401 and not self._rejected:
                self._rejected = True
                await self.interrupt()
        elif isinstance(message, sdk.AssistantMessage):
            self._rejected |= message.error == "authentication_failed"
            if not message.error:
                self._responses.add(message.message_id)
            for block in message.content:
                if isinstance(block, sdk.TextBlock):
                    self._transcript.write("note" if message.error else "text", block.text)
                    self.answer = self.answer if message.error else block.text
                elif isinstance(block, sdk.ToolUseBlock):
                    arguments = json.dumps(block.input, ensure_ascii=False)
                    self._transcript.write("call", f"{block.name} {arguments}")
        elif isinstance(message, sdk.UserMessage) and not isinstance(message.content, str):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock):
                    self._transcript.write("result", _text(block.content))

    def _conclude(self, result: sdk.ResultMessage) -> Result | None:
        # These totals cover the whole conversation, where `usage` covers only the last prompt.
        models = list((result.model_usage or {}).values())
        self.usage = {
            "turns": len(self._responses),
            "inputTokens": sum(m["inputTokens"] + m["cacheCreationInputTokens"] for m in models),
            "cachedInputTokens": sum(m["cacheReadInputTokens"] for m in models),
            "outputTokens": sum(m["outputTokens"] for m in models),
            "costUsd": round(result.total_cost_usd or 0, 6),
        }
        # A failed API call still has the subtype "success". After a report, only a goodbye is lost.
        if not result.is_error or self._setting.reports.latest:
            return None
        if self._rejected:
            return _REJECTED
        detail = result.result or "; ".join(result.errors or []) or result.terminal_reason
        return Result(Reason.AGENT_FAILED, f"Claude Code failed: {detail}")

    async def interrupt(self) -> None:
        if self._client:
            await self._client.interrupt()

    async def close(self) -> None:
        if self._client:
            await self._client.disconnect()


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content)
    return content or ""


def create(setting: Setting) -> Adapter:
    return ClaudeCode(setting)
