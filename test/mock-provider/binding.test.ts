import { describe, expect, test } from "vitest";
import { accept, respond, validate } from "./index.ts";

const step = { reasoning: "Hm.", calls: [{ name: "f", arguments: { a: 1, b: 2 } }] };

describe("a thinking signature", () => {
  function addRound(view) {
    const { content } = respond("anthropic", view, step);
    const result = { type: "tool_result", tool_use_id: content[1].id, content: "ok" };
    view.messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
  function threeRounds() {
    const view = {
      system: "Be brief.",
      tools: [{ name: "f" }, { name: "g" }],
      messages: [{ role: "user", content: "Hi" }],
    };
    for (let round = 0; round < 3; round++) addRound(view);
    return view;
  }
  const strip = (view, ...rounds) => rounds.map((round) => view.messages[1 + 2 * round].content.shift());
  const set = (target, fields) => Object.assign(target, fields);
  const ruleAfter = (edit, rules) => {
    const view = threeRounds();
    edit(view);
    return validate("anthropic", view, rules)?.rule;
  };

  test.each(
    Object.entries({
      "a cache marker": (view) => set(view.messages[2].content[0], { cache_control: { type: "ephemeral" } }),
      "a block for a string": (view) => set(view, { system: [{ type: "text", text: "Be brief." }] }),
      "a block for a result's string": (view) =>
        set(view.messages[2].content[0], { content: [{ type: "text", text: "ok" }] }),
      "reordered keys": (view) => set(view.messages[1].content[1], { input: { b: 2, a: 1 } }),
      "reordered tools": (view) => view.tools.reverse(),
      "a change after it": (view) => set(view.messages[6].content[0], { content: "other" }),
      "a dropped tail": (view) => view.messages.splice(3),
      "removal from the front": (view) => strip(view, 0),
      "removal from the back": (view) => strip(view, 2),
      "removal of all thinking, with an edit": (view) => strip(set(view, { system: "New." }), 0, 1, 2),
      "new thinking after a removal": (view) => strip(view, 2) && addRound(view),
    }),
  )("survives %s", (_, edit) => expect(ruleAfter(edit)).toBeUndefined());

  test.each(
    Object.entries({
      "a new system prompt": (view) => set(view, { system: "New." }),
      "a changed tool": (view) => set(view.tools[1], { description: "New." }),
      "a trimmed result": (view) => set(view.messages[2].content[0], { content: "o" }),
      "a dropped round": (view) => view.messages.splice(1, 2),
      "removal from the middle": (view) => strip(view, 1),
      "putting back a block that was gone when it was made": (view) => {
        const [thinking] = strip(view, 2);
        addRound(view);
        view.messages[5].content.unshift(thinking);
      },
    }),
  )("is voided by %s", (_, edit) => expect(ruleAfter(edit)).toBe("prefix_changed"));

  test("covers its own text", () => {
    expect(ruleAfter((view) => set(view.messages[1].content[0], { thinking: "Oh." }))).toBe("thinking_modified");
  });

  test("from elsewhere is refused unless allowed", () => {
    const replace = (view) => set(view.messages[1].content[0], { signature: "abc" });
    expect([ruleAfter(replace), ruleAfter(replace, { foreignSignatures: true })]).toEqual(["bad_signature", undefined]);
  });

  test("under drop_block is dropped and reported, and later thinking holds", () => {
    const view = threeRounds();
    view.thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
    view.messages[2].content[0].content = "edited";
    addRound(view);
    const paths = respond("anthropic", view, step).input_transformations.map(({ path }) => path);
    expect(paths).toEqual(["messages.3.content.0", "messages.5.content.0"]);
  });
});

describe("encrypted reasoning", () => {
  function twoRounds() {
    const view = { instructions: "Be brief.", input: [{ role: "user", content: "Hi" }] };
    for (let round = 0; round < 2; round++) {
      const { output } = respond("openai-responses", view, step);
      view.input.push(...output, { type: "function_call_output", call_id: output[1].call_id, output: "ok" });
    }
    return view;
  }

  test("survives a client that drops ids and respells text", () => {
    const view = twoRounds();
    view.input = view.input.map(({ id: _id, status: _status, ...item }) => item);
    view.input[0] = { type: "message", role: "user", content: [{ type: "input_text", text: "Hi" }] };
    expect(accept("openai-responses", view).voided).toEqual([]);
  });

  test("is reported void after an edit, and holds before it", () => {
    const view = twoRounds();
    view.input[3].output = "edited";
    expect(respond("openai-responses", view, step).input_transformations).toEqual([
      { type: "reasoning", id: view.input[4].id, action: "removed", reason: "prefix_mismatch" },
    ]);
  });

  test.each([{ instructions: "New." }, { tools: [{ type: "function", name: "f" }] }])(
    "is all voided by %o",
    (change) => {
      expect(accept("openai-responses", { ...twoRounds(), ...change }).voided).toHaveLength(2);
    },
  );
});
