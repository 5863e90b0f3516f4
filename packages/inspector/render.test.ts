import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { call, calling, filler, reply, result, scripted, startChat, startEngine, user } from "../../test/chat.ts";
import { chromiumPath, launch } from "../../test/inspector/browser.ts";
import { FORGOTTEN, writeStory } from "../../test/inspector/story.ts";
import { LONG, sized } from "../../test/long.ts";
import { mockFor } from "../../test/mocks.ts";
import { open } from "../library/index.ts";
import { inspect } from "./inspect.ts";
import { renderPage } from "./render.ts";

describe.skipIf(!chromiumPath && !process.env.CI)("the page, in Chromium", () => {
  let [folder, browser, page, story] = [];

  async function inspectAll(engine) {
    const roots = await Promise.all((await engine.list()).map(({ id }) => engine.conversation(id)));
    const runs = (await Promise.all(roots.map((chat) => chat.runs()))).flat();
    const children = runs.flatMap(({ role, conversationId }) => (role === "child" && conversationId) || []);
    const chats = [...roots, ...(await Promise.all(children.map((id) => engine.conversation(id))))];
    return Promise.all(chats.map(async (chat) => inspect(await chat.export(), Date.now())));
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "casement-"));
    const db = join(folder, "story.db");
    await writeStory(db);
    const engine = await open({ db, contextLimit: 128_000 });
    story = (await inspectAll(engine)).sort((a, b) => b.steps.length - a.steps.length);
    await engine.close();
    browser = await launch();
    // The tests share one tab, since a new one costs more than most of them do.
    page = await browser.newPage();
  });

  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  /** The test fails if the page logs an error, a breach of its policy included, or asks for anything. */
  async function visit(inspections = story, { viewport = { width: 1280, height: 720 } } = {}) {
    const file = join(folder, `${crypto.randomUUID()}.html`);
    writeFileSync(file, renderPage(inspections[0].id, inspections));
    const faults = [];
    const listeners = Object.entries({
      pageerror: (error) => faults.push(error.message),
      console: (message) => message.type() === "error" && faults.push(message.text()),
      request: (request) => request.isNavigationRequest() || faults.push(request.url()),
    });
    for (const [event, listener] of listeners) page.on(event, listener);
    onTestFinished(() => {
      for (const [event, listener] of listeners) page.off(event, listener);
      expect(faults).toEqual([]);
    });
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme: "light" });
    await page.goto(pathToFileURL(file).href);
    await page.getByRole("main").waitFor();
    return {
      page,
      faults,
      text: (selector) => expect.poll(() => page.locator(selector).first().innerText(), { timeout: 20_000 }),
      panel: (name) => page.getByRole("navigation").getByRole("button", { name }).click(),
    };
  }

  const forgotten = () => {
    const { id, step } = story[0].messages.find(({ results }) => results[0]?.text.includes(FORGOTTEN));
    const fold = story[0].folds.find(({ messages }) => messages.includes(id)).id;
    const { step: hiddenAt, checkpoint = 0 } = story[0].rewrites.find(({ folds }) => folds.includes(fold));
    return { id, fold, from: step + 1, hiddenAt, cover: checkpoint > fold ? "a checkpoint" : `fold f${fold}` };
  };

  it("shows why something was forgotten in three clicks, and opens the fold to the original", async () => {
    const { page, text } = await visit();
    const { id, fold, from, hiddenAt, cover } = forgotten();
    await page.getByRole("searchbox").click();
    await page.keyboard.type("tunnel");
    await page.locator(".hit > summary").click();
    await text(".hit .story").toContain(`In view at steps ${from}–${hiddenAt - 1}.`);
    await text(".hit .story").toContain(`Hidden at step ${hiddenAt} by ${cover}. The engine`);
    await page
      .locator(".hit")
      .getByRole("link", { name: `step ${hiddenAt}` })
      .click();
    await text("main h2").toBe(`Step ${hiddenAt}`);
    await text(".focused pre").toMatch(/<casement-(fold|checkpoint)>/);

    await page.locator(".focused").getByText(`Originals of f${fold}:`).first().click();
    await page.locator(".focused").getByText(`#${id}`, { exact: true }).click();
    await text(".focused .row[open] pre").toContain(FORGOTTEN);
    await page.goBack();
    await text("main h2").toBe(`Step ${story[0].steps.length}`);
  });

  it.runIf(LONG)("does the same by keyboard alone, and steps through rewrites", async () => {
    const { page, text } = await visit();
    const { hiddenAt } = forgotten();
    const tabTo = async (selector) => {
      const target = page.locator(selector).first();
      for (let left = 6; !(await target.evaluate((one) => one === document.activeElement)); left--) {
        expect(left).toBeGreaterThan(0);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    };
    await page.keyboard.type("/tunnel");
    await page.keyboard.press("Enter");
    await text(".hit[open] > summary:focus").toContain("tunnel");
    await tabTo(`.hit .story a:text("step ${hiddenAt}")`);
    await text("main h2").toBe(`Step ${hiddenAt}`);
    await text("main .focused > summary:focus").toMatch(/fold|checkpoint/);
    await page.keyboard.press("ArrowLeft");
    await text("main h2").toBe(`Step ${hiddenAt - 1}`);
    await page.keyboard.type("]]");
    await text("main h2").toBe(`Step ${story[0].rewrites.find(({ step }) => step > hiddenAt).step}`);
    await text(".changes").toContain("Left the view");
  });

  it.runIf(LONG)("picks a step from the chart, and draws each window in its colour in light and in dark", async () => {
    const { page, text } = await visit();
    await page.locator(".u-over").click({ position: { x: 1, y: 40 } });
    await text("main h2").toBe("Step 1");
    const windowsDrawn = () =>
      page.locator("canvas").evaluate((canvas) => {
        const pixels = new Uint32Array(
          canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer,
        );
        return [...document.querySelectorAll(".legend .window")].map((key) => {
          const [r, g, b] = getComputedStyle(key, "::before").backgroundColor.match(/\d+/g).map(Number);
          return pixels.includes(new Uint32Array(Uint8Array.of(r, g, b, 255).buffer)[0]) && `${r} ${g} ${b}`;
        });
      });
    const light = await windowsDrawn();
    expect(new Set(light.filter(Boolean)).size).toBe(3);
    await page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(async () => (await windowsDrawn()).filter((rgb) => rgb && !light.includes(rgb))).toHaveLength(3);
  });

  it.runIf(LONG)(
    "shows memory's versions, refused writes and the tree of runs, which leads to a child's steps",
    async () => {
      const { page, text, panel } = await visit();
      await panel("Memory");
      await page.locator(".key-row > summary").first().click();
      await text(".key-row").toMatch(
        /Version 2, by the model in main at step \d+ in force.*2\.4\.0.*Version 1.*2\.4\.0-rc1/s,
      );
      await panel("Refused");
      await text(".side").toMatch(/window_mismatch.*would_overwrite.*already holds/s);
      await panel("Runs");
      const child = (id) => `.run .run:has(code:text-is("review/${id}"))`;
      await text(child("load")).toMatch(/failed.*attempt 1.*Tokens.*Last activity/s);
      await text(child("sign-off")).toContain("skipped");
      await page.locator(child("changelog")).getByRole("link").click();
      await text("main").toContain("The changelog is complete.");
      await page.getByRole("combobox").selectOption("release-2.4");
      await text("main h2").toBe(`Step ${story[0].steps.length}`);
    },
  );

  it("keeps markup and control codes in a transcript as text", async () => {
    const markup = `</script><img src=x onerror="document.title='ran'"><!-- \u001b[2J 你好`;
    const engine = await startEngine();
    const chat = await engine.conversation(markup);
    const made = call(markup, { markup });
    await chat.append([user(markup), calling(made), result(made, markup), reply(markup)]);
    const { page, text } = await visit(await inspectAll(engine));
    await page.getByRole("searchbox").fill("<img");
    await text(".side h3").toMatch(/4 messages/i);
    await text("main pre").toBe(markup.replace("\u001b", "␛"));
    await text(".changes").toContain("never sent");
    expect(await page.locator("img").count()).toBe(0);
  });

  it("is stopped by its policy from reaching a server, or running another script", async () => {
    const mock = await mockFor({ reply: () => "unused" });
    const { page, faults } = await visit();
    const breached = await page.evaluate(async (url) => {
      const directives = [];
      document.addEventListener("securitypolicyviolation", (event) => directives.push(event.effectiveDirective));
      document.body.append(Object.assign(document.createElement("script"), { text: "document.title = 'ran'" }));
      await fetch(url).catch(() => {});
      while (directives.length < 2) await new Promise(requestAnimationFrame);
      return directives.sort();
    }, mock.url);
    expect(breached).toEqual(["connect-src", "script-src-elem"]);
    faults.length = 0;
  });

  it.runIf(LONG)("works on a long run, drawing only what is open", async () => {
    const steps = sized({ short: 250, long: 4210 });
    const number = (value) => value.toLocaleString("en-US");
    const engine = await startEngine({ budget: 4000 });
    const chat = await engine.conversation("long");
    await chat.append([user("Count the parcels.")]);
    for (let step = 1; step <= steps; step++) {
      const made = call("count", { shelf: step });
      await chat.request();
      await chat.append([calling(made), result(made, `shelf ${step} holds parcel P${step * 7}Q`)]);
    }
    const inspections = await inspectAll(engine);
    expect(renderPage("long", inspections).length).toBeLessThan(150_000 + 200 * steps);
    const { page, text } = await visit(inspections);
    await text("main h2").toBe(`Step ${number(steps)}`);
    await page.getByRole("searchbox").fill("parcel");
    await text(".side h3").toMatch(new RegExp(`${number(steps + 1)} messages`, "i"));
    expect(await page.locator("body *").count()).toBeLessThan(5000);
    await page.getByRole("searchbox").fill(`P${(steps / 2) * 7}Q`);
    await page.locator(".hit > summary").click();
    await text(".hit .story").toMatch(new RegExp(`In view at steps? ${number(steps / 2 + 1)}.*Hidden at step`, "s"));
  });

  it("opens a conversation that has no replies yet", async () => {
    const engine = await startEngine();
    await (await engine.conversation("new")).append([user("Hello?")]);
    const { page, text } = await visit(await inspectAll(engine));
    await text("main").toContain("no replies yet");
    await page.getByRole("searchbox").fill("#1");
    await text(".story").toContain("Never in view");
  });

  it.runIf(LONG)("reaches the step with one Tab, or with s", async () => {
    const { page, text } = await visit();
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await text("main:focus h2").toContain("Step");
    await page.getByRole("slider").press("s");
    await text("main:focus h2").toContain("Step");
  });

  it.runIf(LONG)("keeps the search, the panel and the step through Back and reloading", async () => {
    const { page, text, panel } = await visit();
    const { hiddenAt } = forgotten();
    const last = story[0].steps.length;
    await page.keyboard.press("ArrowLeft");
    await page.getByRole("searchbox").fill('"the tunnel"');
    await page.keyboard.press("Enter");
    await page
      .locator(".hit")
      .getByRole("link", { name: `step ${hiddenAt}` })
      .click();
    await page.reload();
    await text("main h2").toBe(`Step ${hiddenAt}`);
    await text(".side h3").toMatch(/1 message/i);
    await panel("Rewrites");
    await page.goBack();
    await text("main h2").toBe(`Step ${last - 1}`);
    await text(".side h3").toMatch(/1 message/i);
    expect(await page.getByRole("searchbox").inputValue()).toBe('"the tunnel"');
  });

  it("finds a fold by its id", async () => {
    const { page, text } = await visit();
    const { id, messages } = story[0].folds.find(({ by }) => by === "model");
    await page.getByRole("searchbox").fill(`f${id}`);
    await text(".side .entry").toMatch(new RegExp(`Fold f${id}.*In view at.*${messages.length} messages`, "s"));
  });

  it.runIf(LONG)("sorts rewrites by their saving, and gives their costs and what was fetched again", async () => {
    const { page, text, panel } = await visit();
    await page.getByLabel("Sort by").selectOption("saving");
    const savings = story[0].rewrites.map(({ before, after }) => before - after).sort((a, b) => b - a);
    await expect
      .poll(() => page.locator(".side .line > .tokens").allInnerTexts())
      .toEqual(savings.map((saving) => `saves ${saving.toLocaleString("en-US")} tokens`));
    await text(".side").toMatch(/Expected\s+To cost [\d,]+, .* a step/);
    await text(".side").toMatch(/Fetched again\s+\d+ time/);
    await panel("Refetches");
    await text(".side").toMatch(/The agent read the same file again: #\d+, hidden at step \d+/);
  });

  it.runIf(LONG)(
    "names the window that wrote shared memory, and leads from a host's write to a step of its window",
    async () => {
      const { engine, chat, use, work } = await startChat();
      await chat.setMemory({ expectedWindowId: "main", key: "deadline", value: "Monday" });
      await chat.setMemory({ expectedWindowId: "main", key: "deadline", value: "Friday", replace: true });
      await use("window_enter", { windowId: "beta", goal: "Price beta." });
      await use("memory_set", { expectedWindowId: "beta", scope: "shared", key: "price", value: 15 });
      await chat.restoreMemory({ windowId: "main", key: "deadline", version: 1 });
      await chat.append([user("Keep this.")], { pin: true });
      await use("window_enter", { windowId: "main" });
      await work("Back in main.");
      const { page, text, panel } = await visit(await inspectAll(engine));
      await panel("Memory");
      for (const key of await page.locator(".key-row > summary").all()) await key.click();
      await text(".side").toMatch(/by the model in\s+beta\s+at step 2.*by the host, before step 4/s);
      await panel("Pins");
      await text(".side").toMatch(/Pinned before step 3\..*Keep this/s);
    },
  );

  it.runIf(LONG).each([1280, 700])("opens a long message at its match, %i px wide", async (width) => {
    const { engine, work } = await startChat({ contextLimit: 200_000, budget: 150_000 });
    await work(`${filler("head", 3000)}\nthe plain needle\n${filler("tail", 3000)}`);
    await work("more");
    const { page } = await visit(await inspectAll(engine), { viewport: { width, height: 800 } });
    const isOnScreen = (selector) =>
      expect.poll(() =>
        page.locator(selector).evaluate((mark) => {
          const { x, y } = mark.getBoundingClientRect();
          return document.elementFromPoint(x + 4, y + 4) === mark;
        }),
      );
    await page.getByRole("searchbox").fill("plain needle");
    await page.locator(".hit > summary").click();
    await page.getByText("The whole message").click();
    await isOnScreen(".side pre mark").toBe(true);
    await page.locator(".hit .story a").click();
    await isOnScreen("main .focused pre mark").toBe(true);
  });

  it.runIf(LONG)("shows a step that is picked on a narrow page, and the panel again on Back", async () => {
    const { page, panel } = await visit(story, { viewport: { width: 700, height: 800 } });
    await panel("Rewrites");
    await page.locator(".side .entry a").last().click();
    await expect.poll(() => page.locator("main h2").isVisible()).toBe(true);
    const { y } = await page.locator("main h2").boundingBox();
    expect(y).toBeGreaterThanOrEqual(0);
    expect(y).toBeLessThan(600);
    await page.goBack();
    await expect.poll(() => page.getByLabel("Sort by").isVisible()).toBe(true);
  });

  it.runIf(LONG).each([390, 700, 1280])("keeps long names within a width of %i px", async (width) => {
    const long = "w".repeat(64);
    const engine = await startEngine({ budget: 4000 });
    const chat = await engine.conversation(long.repeat(3));
    const { use, work } = scripted(chat);
    await chat.append([user(long.repeat(9))], { pin: true });
    await use("window_enter", { windowId: long, goal: long.repeat(4) });
    await use("memory_set", { expectedWindowId: long, scope: "shared", key: long, value: long.repeat(4) });
    await use("memory_set", { expectedWindowId: "main", key: long, value: 1 });
    for (let round = 0; round < 8; round++) await work(filler(`r${round}`, 400));
    await use("window_enter", { windowId: `${long.slice(1)}2`, goal: "Go on." });
    const made = call(long.repeat(2));
    await chat.append([calling(made), result(made, long), reply(long)]);
    const { page } = await visit(await inspectAll(engine), { viewport: { width, height: 800 } });
    await page.getByRole("searchbox").fill(long);
    for (const tab of await page.locator("nav button:visible").all()) {
      await tab.click();
      const overflowing = await page.evaluate(async () => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve)));
        const boxes = [...document.querySelectorAll("html, .card, .scroller")];
        return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className);
      });
      expect(overflowing, await tab.innerText()).toEqual([]);
    }
  });
});
