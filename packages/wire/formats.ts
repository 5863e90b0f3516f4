import { anthropic } from "./anthropic.ts";
import type { Format, FormatName } from "./format.ts";
import { openaiChat } from "./openai-chat.ts";
import { openaiResponses } from "./openai-responses.ts";

export const formats: Readonly<Record<FormatName, Format>> = {
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  anthropic,
};
