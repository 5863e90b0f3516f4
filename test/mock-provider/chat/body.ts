import type { Content } from "../content.ts";
import type { PromptTurn } from "../types.ts";

export interface Message {
  role: PromptTurn["role"] | "developer";
  content?: Content;
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatBody {
  model: string;
  messages: Message[];
  tools?: { function: { name: string } }[];
  tool_choice?: unknown;
  max_tokens?: number;
  max_completion_tokens?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
}

export const toolNames = ({ tools }: ChatBody): string[] => (tools ?? []).map((tool) => tool.function.name);
