import type { Fact, Item, RoundItem } from "../../protocol/items.ts";
import { isRound } from "../items.ts";
import { itemTokens, tokensOf } from "../pressure.ts";
import type { Scene } from "../scene.ts";
import { oneLine, sliceText } from "../slice.ts";
import { countTokens, sum } from "../tokens.ts";
import { argumentText, factsIn } from "./sources.ts";

export const ID_TOKENS = 4;

/** Shares of what is hidden. A reply that calls nothing is a conclusion, and gets far more. */
const CALLS = 0.03;
const REMARKS = 0.02;
const CONCLUSIONS = 0.25;
/** A stub stands for about this many times its size. */
const STUB_WEIGHT = 2;
/** Enough for a line or two, however little is hidden. */
const FEWEST_TOKENS = 40;

const ERROR_LINE = /^\W{0,8}(?:[\w.]*(?:Error|Exception)|error(?:\[\w+\])?|fatal|panic|FAILED)[: ].*/m;
const ERROR_SOUGHT_IN = 4000;
const CALL_LENGTH = 120;
const REMARK_LENGTH = 240;
const CONCLUSION_LENGTH = 600;

export const costOf = ({ text }: Pick<Fact, "text">): number => ID_TOKENS + countTokens(text);

/** The newest distinct facts that fit, oldest first. */
function newest(facts: readonly Fact[], tokens: number): Fact[] {
  const taken = new Map<string, Fact>();
  let room = tokens;
  for (const fact of facts.toReversed()) {
    if (taken.has(fact.text)) continue;
    room -= costOf(fact);
    if (room < 0) break;
    taken.set(fact.text, fact);
  }
  return [...taken.values()].reverse();
}

/** Each call with its arguments, whole if they are short, and with its error if it had one. */
function callLines(scene: Scene, { id, results }: RoundItem): Fact[] {
  const answers = results.flatMap((result) => scene.content(result.id).results);
  const byCall = new Map(answers.reverse().map((answer) => [answer.callId, answer]));
  return scene.content(id).calls.map((call) => {
    const args = argumentText(call);
    const { text = "", failed } = byCall.get(call.id) ?? {};
    const error = ERROR_LINE.exec(sliceText(text, text.length - ERROR_SOUGHT_IN))?.[0] ?? (failed ? text : "");
    const shown = args.length > CALL_LENGTH ? oneLine(args, CALL_LENGTH) : args;
    return {
      id,
      kind: "call",
      text: `${call.name}${shown && `\n${shown}`}${error && `\n→ ${oneLine(error, CALL_LENGTH)}`}`,
    };
  });
}

/** The story of hidden history for a reader: the summaries written of it, what the model concluded and what it did. */
export function outline(scene: Scene, hidden: readonly Item[], tokens: number): Fact[] {
  const rounds = hidden.filter(isRound).map((round) => ({ ...scene.content(round.id), ...round }));
  const earlier = factsIn(scene, hidden);
  const ofKind = (kind: Fact["kind"]): Fact[] => earlier.filter((fact) => fact.kind === kind);
  const calls = hidden.filter(isRound).flatMap((round) => callLines(scene, round));
  const said = (isFinal: boolean, kind: Fact["kind"], length: number): Fact[] =>
    rounds
      .filter(({ text, calls }) => text.trim() !== "" && (calls.length === 0) === isFinal)
      .map(({ id, text }) => ({ id, kind, text: oneLine(text, length) }));

  const size = tokensOf(rounds) + (tokensOf(hidden) - tokensOf(rounds)) * STUB_WEIGHT;
  const replies = sum(rounds.filter(({ calls }) => calls.length === 0).map(itemTokens));
  const summaries = ofKind("summary").map((fact) => ({ ...fact, text: oneLine(fact.text, tokens * 2) }));
  const wishes: [readonly Fact[], number][] = [
    [[...ofKind("conclusion"), ...said(true, "conclusion", CONCLUSION_LENGTH)], replies * CONCLUSIONS + size * REMARKS],
    [[...ofKind("call"), ...calls], size * CALLS],
    [[...ofKind("remark"), ...said(false, "remark", REMARK_LENGTH)], size * REMARKS],
  ];
  const facts = newest(summaries, tokens);
  for (const [wished, share] of wishes) {
    const halfOfRest = (tokens - sum(facts.map(costOf))) / 2;
    facts.push(...newest(wished, Math.min(halfOfRest, Math.max(FEWEST_TOKENS, share))));
  }
  return facts;
}
