import { type Piece, shows, tokensIn } from "./pieces.ts";

/** A round above this share of the budget may be shown in part, and any round may lack this share of its lines. */
const PREVIEW_SHARE = 1 / 4;
const MISSING_LINES = 0.02;
const SHORTEST_LINE = 24;

const longLines = (text: string): string[] =>
  text.split("\n").flatMap((line) => (line.trim().length < SHORTEST_LINE ? [] : line.trim()));

const roleOf = (piece: Piece | undefined): unknown => piece?.message.role;

function pairingFault(view: readonly Piece[]): string | undefined {
  let waiting: readonly string[] = [];
  for (const { calls, answers } of view) {
    const [answer] = answers;
    if (answer === undefined && waiting.length > 0) break;
    if (answer !== undefined && !waiting.includes(answer)) return "a result has no call";
    waiting = answer === undefined ? calls : waiting.toSpliced(waiting.indexOf(answer), 1);
  }
  return waiting.length > 0 ? "a call has no result" : undefined;
}

function hidesRound(view: readonly Piece[], round: readonly Piece[]): boolean {
  const altered = round.filter((piece) => view.lastIndexOf(piece) < 0);
  const missing = altered.flatMap(({ said }) => longLines(said)).filter((line) => !shows(view, line.toWellFormed()));
  return missing.length > 0 && missing.length > round.flatMap(({ said }) => longLines(said)).length * MISSING_LINES;
}

/** Why a provider would refuse this view of `past`, or a model could not go on from it. */
export function faultIn(view: readonly Piece[], past: readonly Piece[], budget: number): string | undefined {
  const request = past.findLast((piece) => roleOf(piece) === "user");
  if (!request) return undefined;
  if (!view.some((piece) => roleOf(piece) === "user")) return "it has no user message";
  if (!view.includes(request) && !shows(view, request.said.trim())) return "the user's latest message is missing";
  if (roleOf(view.at(-1)) === "assistant" && roleOf(past.at(-1)) !== "assistant") return "it ends on a reply";
  const reply = past.findLastIndex((piece) => roleOf(piece) === "assistant");
  const round = past.slice(Math.max(0, reply));
  if (tokensIn(round) <= budget * PREVIEW_SHARE && hidesRound(view, round)) return "the newest round is missing";
  return pairingFault(view);
}
