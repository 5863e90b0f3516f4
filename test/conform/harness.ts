import { summarise } from "../../conformance/model/report/summary.ts";
import { SCENARIOS } from "../../conformance/model/scenarios/index.ts";
import { runSuite } from "../../conformance/model/suite.ts";
import { mockFor } from "../mocks.ts";
import { scriptedModels } from "./scripted-models.ts";

export const serveScripted = (options = {}) => mockFor({ reply: scriptedModels, ...options });

/** The report on a scripted model: by default one trial of every scenario. */
export async function conform(mock, flaw, { api = "openai-chat", subject = {}, options = {}, ...plan } = {}) {
  const endpoint = { baseUrl: mock.url, model: `scripted-${flaw}`, api, maxOutputTokens: 1024, retries: 0 };
  const results = await runSuite(
    { endpoint, lang: "en", seed: 1, maxLoopSteps: 16, ...subject },
    { scenarios: Object.keys(SCENARIOS), variants: ["standard"], trials: 1, maxTokens: 1e7, minPass: 0.8, ...plan },
    { db: ":memory:", ...options },
  );
  return summarise(results);
}

export const checksThat = (outcome, { checks }) => checks.filter((check) => check[outcome] > 0).map(({ id }) => id);
