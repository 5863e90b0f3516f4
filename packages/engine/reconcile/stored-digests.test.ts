/** Stored logs hold these digests, so no later version may compute others. Never update the values. */
import * as Result from "effect/Result";
import { expect, it } from "vitest";
import { sourcesIn } from "../../providers/citations.ts";
import { formats } from "../../providers/formats.ts";
import { printSorted } from "../../providers/media-text.ts";
import { canonicalJson, hostMessage } from "./host-message.ts";

const ODD = JSON.parse(
  '{"b":null,"10":[{"z":1,"y":null},null],"9":"\\ud800","B":"<casement-fold>","é":{},"__proto__":{"k":1},"cache_control":{},"providerOptions":{"p":1},"a":2}',
);
const document = { type: "document", title: "T", source: { type: "text", media_type: "text/plain", data: "D" } };
const captioned = [{ type: "text", text: "A" }, document, { type: "text", text: "B" }];
const digestOf = (format, item) => Result.getOrThrow(hostMessage(formats[format], { items: [item], index: 0 })).digest;

it("orders keys as stored logs have them", () => {
  expect(canonicalJson(ODD)).toMatchInlineSnapshot(
    `"{"9":"\\ud800","10":[{"z":1},null],"B":"<casement-fold>","__proto__":{"k":1},"a":2,"providerOptions":{"p":1},"é":{}}"`,
  );
  expect(printSorted(ODD)).toMatchInlineSnapshot(
    `"{"9":"\\ud800","10":[{"y":null,"z":1},null],"B":"<casement-fold>","__proto__":{"k":1},"a":2,"b":null,"cache_control":{},"providerOptions":{"p":1},"é":{}}"`,
  );
});

it("digests a cited source as stored logs do", () => {
  const item = { role: "user", content: [{ ...ODD, ...document }] };
  expect(sourcesIn(formats.anthropic.citations, [item]).map(({ digest }) => digest)).toMatchInlineSnapshot(`
    [
      "8n3agz-f4we1r",
    ]
  `);
});

it("digests messages as stored logs do", () => {
  const approval = { type: "mcp_approval_request", id: "a", server_label: "bank", name: "pay", arguments: "{}" };
  const response = { id: "read_1798000000000_0", name: "read", response: { output: "x" } };
  expect([
    digestOf("anthropic", { role: "assistant", content: [{ type: "tool_use", id: "a", name: "f", input: ODD }] }),
    digestOf("anthropic", { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: captioned }] }),
    digestOf("openai-responses", approval),
    digestOf("openai-responses", { type: "mcp_approval_response", approval_request_id: "a", approve: false }),
    digestOf("gemini", { role: "user", parts: [{ functionResponse: response }] }),
  ]).toMatchInlineSnapshot(`
    [
      "FOMjKLhKuh5H4rOnD29wkqJWhSNw6YZOEg9IvuYK4Fo",
      "l9k19OgTPUseKGvuKKwqXxyRDz3faqViAMOm1HbVBiM",
      "izw3w_CKNY3Qxguz9cPRDPWL5twxCnKEsG3sAO3Slkc",
      "GHLAUEyFjAoHdF-aB27bZLEbBsTycDFNv2D5iTmywOE",
      "6q5-CiQ16WTm1T9WHUXKXevdQq0Yn3h0cSJcjrYPNW4",
    ]
  `);
});
