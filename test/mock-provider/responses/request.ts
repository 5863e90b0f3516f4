import { digest, keyOf, unseal } from "../binding.ts";
import { essenceOf, mediaTokens, segment, splitSystem, spokenText, textOf, toolSegment, turn } from "../content.ts";
import { refuse } from "../refusal.ts";
import { checkIdLength, checkRoleOrder, checkToolNames } from "../shared-rules.ts";
import type { Json, Prompt, Rules, Segment, Turn } from "../types.ts";
import { type Item, isCall, isResult, itemsOf, type ResponsesBody, reasoningIdOf } from "./items.ts";

export function readResponses(body: ResponsesBody, rules: Rules): Prompt {
  const given = itemsOf(body);
  if (!given?.length) refuse("empty_list", "Missing required parameter: 'input'.");
  if (body.previous_response_id)
    refuse("not_stored", `Previous response with id '${body.previous_response_id}' not found.`, 400, {
      code: "previous_response_not_found",
    });
  if ((body.max_output_tokens ?? 16) < 16)
    refuse("output_limit", "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.");
  const tools = body.tools ?? [];
  checkToolNames(tools.filter(({ type }) => type === "function").map(({ name = "" }) => name));
  checkItems(given);
  checkPairing(given);
  checkReasoning(given, body, rules);

  const instructions: Item[] = body.instructions ? [{ role: "system", content: body.instructions }] : [];
  const segments = tools.map(toolSegment);
  const voided: Json[] = [];
  const kept: Item[] = [];
  let prefix = keyOf([tools, body.text?.format ?? { type: "text" }]);
  for (const item of [...instructions, ...given]) {
    const sealed = unseal(item.encrypted_content);
    if (sealed && sealed.prefix !== prefix) {
      voided.push({ type: "reasoning", id: item.id, action: "removed", reason: "prefix_mismatch" });
      continue;
    }
    const piece = toSegment(item);
    if (item.type !== "reasoning") prefix = digest(prefix + piece.key);
    segments.push(piece);
    kept.push(item);
  }
  const turns = toTurns(kept);
  checkRoleOrder(turns, rules);
  return {
    ...splitSystem(turns),
    tools: tools.map(({ name, type }) => name ?? type),
    outputLimit: body.max_output_tokens ?? undefined,
    segments,
    voided,
    binding: { prefix },
  };
}

/** Undefined for an item of a type that the mock does not know. */
function toTurn(item: Item): Turn | undefined {
  const { role, call_id: id = "", name = "" } = item;
  if (isCall(item)) return turn("assistant", { calls: [{ id, name, arguments: item.arguments ?? item.input ?? "" }] });
  if (isResult(item)) return turn("tool", { results: [{ callId: id, name, text: textOf(item.output) }] });
  if (item.type === "reasoning")
    return turn("assistant", { reasoning: unseal(item.encrypted_content)?.content ?? textOf(item.summary) });
  return role && turn(role === "developer" ? "system" : role, { text: textOf(item.content) });
}

function toTurns(items: Item[]): Turn[] {
  const turns: Turn[] = [];
  for (const next of items.flatMap((item) => toTurn(item) ?? [])) {
    const last = turns.at(-1);
    if (last?.role === "assistant" && next.role === "assistant") {
      last.text = [last.text, next.text].filter(Boolean).join("\n");
      last.reasoning += next.reasoning;
      last.calls.push(...next.calls);
    } else turns.push(next);
  }
  return turns;
}

/** Ids, statuses and annotations are not shown to the model, and some clients drop them. */
function toSegment(item: Item): Segment {
  const read = toTurn(item);
  if (!read) return segment(item, JSON.stringify(item));
  const content = isResult(item) ? item.output : item.content;
  const identity = [item.role, item.call_id, essenceOf(content), read.calls, read.reasoning];
  return segment(identity, read.reasoning + spokenText(read), mediaTokens(content));
}

function checkItems(items: Item[]): void {
  const seen = new Set<string>();
  items.forEach((item, at) => {
    const { id, type = "message", role, content } = item;
    const need = (field: keyof Item): void => {
      if (item[field] == null) refuse("missing_field", `Missing required parameter: 'input[${at}].${field}'.`);
    };
    if (type === "item_reference") refuseUnstored(id);
    if (type === "message") (["role", "content"] as const).forEach(need);
    if (type === "function_call") (["call_id", "name", "arguments"] as const).forEach(need);
    if (type === "reasoning") need("summary");
    if (isResult(item)) need("output");
    if (role && !["system", "developer", "user", "assistant"].includes(role))
      refuse("role", `Invalid value: '${role}'. Supported values are: 'assistant', 'system', 'developer', and 'user'.`);
    if (role && Array.isArray(content)) {
      const allowed = role === "assistant" ? /^(output_text|refusal)$/ : /^input_/;
      const wrong = content.find((part) => !allowed.test(part.type));
      if (wrong) refuse("part_type", `Invalid value: '${wrong.type}' in 'input[${at}].content' for role '${role}'.`);
    }
    checkIdLength(`input[${at}].id`, id ?? "", 64);
    checkIdLength(`input[${at}].call_id`, item.call_id ?? "", 64);
    if (id && seen.has(id))
      refuse(
        "duplicate_id",
        `Duplicate item found with id ${id}. Remove duplicate items from your input and try again.`,
      );
    if (id) seen.add(id);
  });
}

function checkPairing(items: Item[]): void {
  const waiting = new Set<string | undefined>();
  for (const item of items) {
    if (isCall(item)) waiting.add(item.call_id);
    if (isResult(item) && !waiting.delete(item.call_id))
      refuse("orphan_result", `No tool call found for function call output with call_id ${item.call_id}.`);
  }
  for (const id of waiting) refuse("unanswered_call", `No tool output found for function call ${id}.`);
}

function checkReasoning(items: Item[], { store }: ResponsesBody, rules: Rules): void {
  const reasoning = new Set<string | undefined>();
  items.forEach((item, at) => {
    const { id, type = "message", encrypted_content } = item;
    if (type !== "reasoning") {
      const needed = reasoningIdOf(item);
      if (needed && !reasoning.has(needed))
        refuse(
          "call_without_reasoning",
          `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${needed}'.`,
        );
      return;
    }
    reasoning.add(id);
    if (store === false && id && !encrypted_content) refuseUnstored(id);
    if (encrypted_content && !rules.foreignSignatures && !unseal(encrypted_content))
      refuse("bad_signature", `The encrypted content for item ${id} could not be verified.`, 400, {
        code: "invalid_encrypted_content",
      });
    const next = items[at + 1];
    const fromAnotherReply = reasoningIdOf(item) && next?.id && reasoningIdOf(next) !== id;
    if (!next || fromAnotherReply || (toTurn(next)?.role ?? "assistant") !== "assistant")
      refuse(
        "reasoning_without_call",
        `Item '${id}' of type 'reasoning' was provided without its required following item.`,
      );
  });
}

const refuseUnstored = (id: string | undefined): never =>
  refuse("not_stored", `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`, 404);
