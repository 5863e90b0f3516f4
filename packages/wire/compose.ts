import type { JsonObject } from "../protocol/json.ts";
import type { MessagePart, TextPart, View } from "../protocol/view.ts";
import { callIdRenamer } from "./call-ids.ts";
import type { Dialect } from "./dialects.ts";
import { type Draft, type Grammar, say, type Turn } from "./grammar.ts";
import { partsOf, prefixed } from "./parts.ts";

/**
 * Gives a view a provider's form. Each part is placed knowing only what precedes it, so a longer view extends a
 * shorter one. Messages that need no change are shared with the view.
 */
export function compose(view: View, grammar: Grammar, dialect: Dialect): Draft {
  const rename = view.engaged && dialect.callIds ? callIdRenamer(dialect.callIds, grammar) : undefined;
  const spacerItem = { ...say("assistant", view.spacer), ...dialect.spacerFields };
  const turns: Turn[] = [];

  function storedTurn(part: MessagePart): Turn {
    const shown = shownItems(part, grammar);
    const renamed = rename?.(part, shown) ?? shown;
    const stripped = part.voided && dialect.voidedReasoning === "removed" && grammar.withoutReasoning?.(renamed);
    const items = stripped || renamed;
    return { role: part.content.role, kind: part.kind, items: items.length > 0 ? items : [spacerItem] };
  }

  /** The one turn that stands for both, if they belong together. */
  function joined(last: Turn, next: Turn, part: MessagePart | TextPart): Turn | undefined {
    if (part.kind !== "message" && part.attached && dialect.records === "suffix" && !hasMedia(part, grammar)) {
      const items = (last.role === "user" || last.role === "tool") && withSuffix(last.items, part.text, grammar);
      if (items) return { ...last, items };
    }
    if (view.engaged && grammar.joinResults && last.role === "tool" && next.role === "tool") {
      return { ...last, items: [grammar.joinResults([...last.items, ...next.items])] };
    }
    return undefined;
  }

  function needsSpacer(last: Turn, next: Turn): boolean {
    if (next.role !== "user" || (last.kind === "message" && next.kind === "message")) return false;
    if (last.role === "system") return grammar.spacerAfterSystem === true;
    return last.role !== "assistant" && dialect.stubs === "spaced";
  }

  let header: string | undefined;
  for (const part of view.parts) {
    if (part.kind !== "message" && part.text.trim() === "" && !hasMedia(part, grammar)) continue;
    const next = part.kind === "message" ? storedTurn(part) : textTurn(part, grammar);
    const last = turns.at(-1);
    const opensWithHeader = next.role === "user" && (part.kind === "message" || part.kind === "quotes");
    const both = header && opensWithHeader ? withHeader(next, header, grammar) : last && joined(last, next, part);
    if (both) turns[turns.length - 1] = both;
    else if (last && needsSpacer(last, next))
      turns.push({ role: "assistant", kind: "spacer", items: [spacerItem] }, next);
    else turns.push(next);
    header = part.kind === "header" && !both ? part.text : undefined;
  }

  const tools = [...view.hostTools, ...view.engineTools.map(grammar.tool)];
  return { system: systemItems(view, grammar), turns, tools };
}

function systemItems({ system, prompt }: View, grammar: Grammar): readonly JsonObject[] {
  if (prompt === "") return system;
  return withSuffix(system, prompt, grammar) ?? [...system, say("system", prompt)];
}

function withSuffix(items: readonly JsonObject[], text: string, grammar: Grammar): JsonObject[] | undefined {
  const last = items.at(-1);
  const extended = last && grammar.withSuffix(last, text);
  return extended && items.with(-1, extended);
}

function withHeader(turn: Turn, header: string, { textType }: Grammar): Turn {
  const opened = (item: JsonObject): JsonObject => ({ ...item, content: prefixed(item.content, header, textType) });
  return { ...turn, items: turn.items.map((item, at) => (at === 0 ? opened(item) : item)) };
}

function shownItems({ raw, shown, content }: MessagePart, grammar: Grammar): readonly JsonObject[] {
  if (!shown) return raw;
  const changes = content.results.map((result, at) => (shown[at] === result.text ? undefined : shown[at]));
  return raw.map((item) => grammar.withResultTexts(item, changes));
}

const mediaOf = (part: TextPart, grammar: Grammar): JsonObject[] => part.mediaFrom?.flat().flatMap(grammar.media) ?? [];

const hasMedia = (part: TextPart, grammar: Grammar): boolean => mediaOf(part, grammar).length > 0;

function textTurn(part: TextPart, grammar: Grammar): Turn {
  const media = mediaOf(part, grammar);
  const content = media.length > 0 ? [...partsOf(part.text, grammar.textType), ...media] : part.text;
  return { role: "user", kind: part.kind, items: [{ role: "user", content }] };
}
