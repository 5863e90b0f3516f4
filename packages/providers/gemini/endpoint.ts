import { type JsonObject, numberIn, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import type { Endpoint, Splicer } from "../endpoint.ts";
import { Prose } from "../rounds.ts";
import { field, listOf, withField, withoutFields } from "./fields.ts";
import {
  callIn,
  idOf,
  isCall,
  isResult,
  isText,
  partsIn,
  resultIn,
  signatureOf,
  withFirstCallSigned,
} from "./parts.ts";
import { CALL_PATH } from "./requests.ts";
import { candidateIn } from "./stream.ts";
import { declarationsIn } from "./tools.ts";

export const endpoint: Endpoint = {
  route({ pathname, searchParams }) {
    const [, model, method] = CALL_PATH.exec(pathname) ?? [];
    if (!model) return undefined;
    const stream = method === "streamGenerateContent";
    // Without `alt=sse`, a stream is one long JSON array.
    return { model, stream, obstacle: () => (stream && searchParams.get("alt") !== "sse" ? "alt" : undefined) };
  },
  // Python's client takes a comment for an error.
  keepAlive: "\n\n",
  obstacle,
  history(body) {
    const prompt = partsIn(objectIn(field(body, "systemInstruction")));
    const system = prompt.length > 0 ? [{ role: "system", parts: prompt }] : "";
    return body.contents ? { history: withIdsPaired(listOf(body.contents)), system } : undefined;
  },
  withView: (body, view) => ({ ...withoutFields(body, "systemInstruction", "tools"), ...view }),
  withReply: (response, [content = {}]) => ({ ...response, candidates: [{ ...candidateIn(response), content }] }),
  usageFields: {
    cached: ["usageMetadata.cachedContentTokenCount"],
    output: ["usageMetadata.candidatesTokenCount", "usageMetadata.totalTokenCount"],
  },
  splicer,
};

function obstacle(body: JsonObject): string | undefined {
  const tools = objectsIn(body.tools);
  if (numberIn(field(body, "generationConfig", "candidateCount")) > 1) return "candidateCount";
  if (field(body, "toolConfig", "functionCallingConfig", "streamFunctionCallArguments"))
    return "streamFunctionCallArguments";
  // Older models refuse functions beside Google's own tools.
  if (tools.length > 0 && tools.flatMap(declarationsIn).length === 0) return "tools";
  // With either of these, part of the conversation lives on the server. A view would also lack the look-ups that the
  // start of a continued reply was written from.
  return ["cachedContent", "continuationToken"].find((name) => field(body, name));
}

/** Gemini takes a response that lacks its call's id, or has one where the call has none. It gets the call's here. */
function withIdsPaired(contents: readonly JsonObject[]): JsonObject[] {
  let open: JsonObject[] = [];
  function paired(part: JsonObject): JsonObject {
    const result = resultIn(part);
    const exact = open.findIndex((call) => idOf(call) === idOf(result));
    const at = exact >= 0 ? exact : open.findIndex((call) => call.name === result.name && !(call.id && result.id));
    const [call] = at < 0 ? [] : open.splice(at, 1);
    if (!call || exact >= 0) return part;
    return withField(part, "functionResponse", { ...withoutFields(result, "id"), ...(call.id && { id: call.id }) });
  }
  return contents.map((content, at) => {
    const parts = partsIn(content);
    if (content.role === "model") {
      open = [...(contents[at - 1]?.role === "model" ? open : []), ...parts.filter(isCall).map(callIn)];
      return content;
    }
    return parts.some(isResult)
      ? { ...content, parts: parts.map((part) => (isResult(part) ? paired(part) : part)) }
      : content;
  });
}

/** Google's clients drop a reply from their history if any chunk of it has no parts. */
const NO_PARTS = [{ text: "" }];

function splicer(): Splicer {
  const prose = new Prose();
  let serves = (_name: string): boolean => false;
  let round = { hasHidden: false, hasShown: false, signature: "" };

  function shown(part: JsonObject): JsonObject[] {
    if (isText(part)) return [{ ...part, text: prose.next(stringIn(part.text)) }];
    if (!isCall(part)) return [part];
    round.signature ||= signatureOf(part);
    if (serves(stringIn(callIn(part).name))) {
      round.hasHidden = true;
      return [];
    }
    const signature = round.hasShown ? "" : round.signature;
    round.hasShown = true;
    return withFirstCallSigned([part], signature);
  }

  return {
    begin(served) {
      serves = served;
      round = { hasHidden: false, hasShown: false, signature: "" };
      prose.startRound();
    },
    push(event) {
      const candidate = candidateIn(event);
      if (!candidate) return { hold: [event] };
      const given = partsIn(objectIn(candidate.content));
      const parts = given.flatMap(shown);
      const chunk = (fields: JsonObject, parts: JsonObject[]): JsonObject => ({
        ...event,
        candidates: [
          { ...fields, content: { ...objectIn(candidate.content), parts: parts.length > 0 ? parts : NO_PARTS } },
        ],
      });
      const { finishReason, ...unfinished } = candidate;
      const whole = given.length > 0 ? chunk(candidate, parts) : event;
      if (!finishReason) return parts.length > 0 || given.length === 0 ? { send: [whole] } : {};
      // Another round follows only if all of this one's calls were the engine's.
      if (!round.hasHidden || round.hasShown) return { hold: [whole] };
      return { send: parts.length > 0 ? [chunk(unfinished, parts)] : [], hold: [chunk(candidate, [])] };
    },
    end: (held) => held,
    // Google's clients see an error in a stream only if its code is an HTTP status.
    error: ({ error }) => ({
      error: { status: "INTERNAL", ...objectIn(error), code: numberIn(objectIn(error).code) || 500 },
    }),
  };
}
