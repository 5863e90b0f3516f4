import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import type { Point } from "./compare.ts";

/** Mid tones, which show on light and on dark. Each has its own symbol, so that colour is not the only clue. */
const COLOURS = ["#e8590c", "#0b84d0", "#009e73", "#cc79a7", "#b58900", "#56b4e9", "#8c8c8c"];
const SYMBOLS = ["circle", "square", "triangle", "diamond", "cross", "star", "wye"];
const STYLE = `
  .plate { fill: #fff } svg { color: #1f2328 }
  @media (prefers-color-scheme: dark) { .plate { fill: #0d1117 } svg { color: #e6edf3 } }`;
const SIZE = { width: 800, height: 480, marginTop: 16, marginRight: 200, marginBottom: 56, marginLeft: 60 };
const AXIS = { grid: true, labelAnchor: "center", labelArrow: "none", labelOffset: 46 } as const;
const KEY_LINE = 24;

/** An SVG of bill against starved steps, with a line for each policy over its budgets. `subject` stands out. */
export function chartOf(points: readonly Point[], subject: string): string {
  const drawn = points.filter(({ budget, starved }) => budget !== null && starved !== null);
  const ours = drawn.filter(({ policy }) => policy === subject);
  const names = [...new Set([subject, ...drawn.map(({ policy }) => policy)])];
  const at = { x: "starved", y: "bill" };
  const key = (name: string, line: number): Plot.Markish => {
    const place = { frameAnchor: "top-right", dy: 8 + line * KEY_LINE } as const;
    return [
      Plot.dot([name], { ...place, dx: 24, r: 4, fill: () => name, symbol: () => name }),
      Plot.text([name], { ...place, dx: 36, textAnchor: "start", lineAnchor: "middle" }),
    ];
  };

  const { document } = parseHTML("<html></html>");
  const svg = Plot.plot({
    ...SIZE,
    document,
    style: { fontSize: "13px" },
    ariaLabel: "Bill against starved steps for each policy, over a sweep of budgets. Lower left is better.",
    x: { ...AXIS, label: "Starved steps", tickFormat: "%", zero: true, insetLeft: 36 },
    y: { ...AXIS, label: "Bill, as a share of the full history's", type: "log", tickFormat: "~g", inset: 14 },
    color: { domain: names, range: COLOURS },
    symbol: { domain: names, range: SYMBOLS },
    marks: [
      Plot.ruleY([1], { strokeDasharray: "4 4", strokeOpacity: 0.6 }),
      Plot.text(["full history"], { y: 1, frameAnchor: "right", dy: -9 }),
      Plot.line(drawn, { ...at, stroke: "policy", strokeWidth: ({ policy }) => (policy === subject ? 3 : 1.5) }),
      Plot.dot(drawn, { ...at, fill: "policy", symbol: "policy", r: 3.5 }),
      Plot.text(ours, { ...at, text: ({ budget }) => `${budget / 1000}k`, textAnchor: "end", dx: -5, dy: 10 }),
      names.map(key),
    ],
  });
  svg.setAttribute("xmlns", "http://www.w3.org/2000/svg");
  svg.insertAdjacentHTML("afterbegin", `<style>${STYLE}</style><rect class="plate" width="100%" height="100%"></rect>`);
  return `${svg.outerHTML}\n`;
}
