/** The colours and type that all of Casement's pages share. They follow the system's light or dark setting. */
export const BASE_STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f5f2; --surface: #ffffff; --sunken: #f3f3f0; --line: #e0e0da;
  --text: #1d2127; --muted: #626873; --accent: #2459c4;
  --good: #1a7345; --warn: #935a00; --bad: #bb2d2d; --mark: #ffe58a;
  --sans: Inter, system-ui, "Segoe UI", sans-serif;
  --mono: "JetBrains Mono", ui-monospace, Menlo, Consolas, monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101216; --surface: #181b21; --sunken: #20242c; --line: #2e333d;
    --text: #e4e7ec; --muted: #9aa2b0; --accent: #83adff;
    --good: #62cb93; --warn: #e9b357; --bad: #ff8a84; --mark: #6b5510;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 var(--sans); }
h1, h2, h3 { margin: 0; font-weight: 600; line-height: 1.3; }
code, pre { font: 12px/1.55 var(--mono); font-variant-ligatures: none; }
dl { display: grid; grid-template-columns: max-content 1fr; }
dt { color: var(--muted); }
dd { margin: 0; }
button, summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -1px; }
.card { background: var(--surface); border: 1px solid var(--line); border-radius: 10px; }
.muted { color: var(--muted); }
.accent { color: var(--accent); }
.good { color: var(--good); }
.warn { color: var(--warn); }
.bad { color: var(--bad); }
.badge {
  padding: 0 7px; border-radius: 9px; font-size: 11.5px; font-weight: 500; white-space: nowrap;
  background: color-mix(in srgb, currentColor 12%, transparent);
}
`;
