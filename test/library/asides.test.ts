// In Anthropic's format a user can speak in the message that carries a tool's result.
import { expect, test } from "vitest";
import { filler, startEngine, textOf, user } from "../chat.ts";
import { accept } from "../mock-provider/index.ts";

const use = (id) => ({ role: "assistant", content: [{ type: "tool_use", id, name: "shell", input: {} }] });
const answer = (id, content, ...beside) => user([{ type: "tool_result", tool_use_id: id, content }, ...beside]);
const text = (text) => ({ type: "text", text });

async function midCall() {
  const chat = await (await startEngine({ budget: 8000 })).conversation("test", { format: "anthropic" });
  await chat.append([user("Clean up the database.")]);
  await chat.request();
  await chat.append([use("first")]);
  async function view() {
    const request = await chat.request();
    accept("anthropic", request);
    return textOf(request);
  }
  return { chat, view };
}

test.each([
  ["in time", "conversation", 1],
  ["in time", "window", 0],
  ["late", "conversation", 1],
  ["late", "window", 0],
])("text beside a result that comes %s is shown once, and with the scope %s", async (when, scope, elsewhere) => {
  const { chat, view } = await midCall();
  const mentions = async () => (await view()).split("Keep the orders table").length - 1;
  if (when === "late") await view();
  await chat.append([answer("first", "done", text("Keep the orders table"))], { scope });
  expect(await mentions()).toBe(1);
  await chat.enterWindow({ windowId: "other", goal: "Something else" });
  expect(await mentions()).toBe(elsewhere);
  await chat.enterWindow({ windowId: "main" });
  expect(await mentions()).toBe(1);
});

test("a new request beside a result stays whole, with its image, and the record points to it", async () => {
  const { chat, view } = await midCall();
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "SU1BR0U=" } };
  const spec = `Forget that, and build this.\n${filler("spec", 2000)}`;
  const { ids } = await chat.append([answer("first", "rejected", text(spec), image)]);
  for (let step = 0; step < 20; step++) {
    const shown = await view();
    expect(shown).toContain(JSON.stringify(spec).slice(1, -1));
    expect(shown).toContain("SU1BR0U=");
    await chat.append([use(`call_${step}`), answer(`call_${step}`, filler(`output_${step}`, 800))]);
  }
  expect((await chat.rewrites()).length).toBeGreaterThan(1);
  expect(await view()).toContain(`${ids[0]} was added since`);
});
